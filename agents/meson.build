# What runtimes load into themselves.
agent_folder = 'lib/hotline'

subdir('jvm')
subdir('alloc') # It uses the JDK that the line above has found.
subdir('ruby')
