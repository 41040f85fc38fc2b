/* For memory that comes from a library or from mmap, and so not through heap.h. */
#pragma once

/* Ends the program as a failed xmalloc does. Going on would blame the input for the failure. */
_Noreturn void exit_out_of_memory(void);
