# What runtimes load into themselves.
agent_folder = 'lib/hotline'

subdir('jvm')
subdir('ruby')
