# The jitdump writer library.
