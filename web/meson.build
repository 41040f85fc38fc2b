# The page's script and style, built into the program.
