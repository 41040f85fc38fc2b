/*
 * How the agents in agents/alloc tell the recorder of allocations. The recorder sets hardware
 * breakpoints on two addresses, the bells. An agent puts a message on its stack, and reads a bell
 * with the message's address in the register of the first argument. The kernel then takes an
 * ordinary sample, whose copy of the stack holds the message.
 *
 * The agents share this header, so it needs only libc.
 */
#pragma once

#include <stdint.h>

/* Linkers put programs above this address, and the kernel chooses none so low. */
#define ALLOC_BELL_PAGE UINT64_C(0x1f0000)
#define ALLOC_BELL_OF_BLOCKS (ALLOC_BELL_PAGE + 8) /* for ALLOC_NEW, with the whole stack */
#define ALLOC_BELL_OF_NEWS (ALLOC_BELL_PAGE + 16)  /* for all other messages */

/* This variable, or the JVM agent's options, has "KEY,INTERVAL,ADAPTS,SPACING" in decimal. */
#define ALLOC_SETTINGS_VARIABLE "HOTLINE_ALLOC"

enum { ALLOC_TEXT_SIZE = 400, ALLOC_NEWS_STACK_BYTES = 640 };

enum alloc_message_kind {
    ALLOC_NEW,        /* A block was sampled. For a Java object, `text` is its class. */
    ALLOC_FREED,      /* The block was freed or collected. */
    ALLOC_STARTED,    /* The program's malloc is being sampled. */
    ALLOC_BYPASSED,   /* The program has a malloc of its own, which comes before the agent's. */
    ALLOC_REACHABLE,  /* The last walk of the Java heap found the object. */
    ALLOC_WALK_ENDED, /* That walk was complete, so all other objects are garbage. */
    ALLOC_WARNING,    /* `text` is for the user. */
    ALLOC_KIND_COUNT,
};

/* The agent has no room to remember this block, and will not tell of its end. */
#define ALLOC_UNTRACKED UINT64_C(0)
/* The numbers of Java objects have this bit. */
#define ALLOC_OBJECT_BIT (UINT64_C(1) << 62)

struct alloc_message {
    uint64_t key; /* of the recording, since another may be watching the same process */
    uint64_t kind;
    uint64_t block;                /* The numbers rise, in each process and agent. */
    uint64_t bytes;                /* that the block stands for */
    uint64_t code_start, code_end; /* of the agent, whose frames are not shown */
    char text[ALLOC_TEXT_SIZE];
};
