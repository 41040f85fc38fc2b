# What runtimes load into themselves.
