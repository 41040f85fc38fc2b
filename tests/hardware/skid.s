# Functions whose frames grow and shrink, with a label at each place that the tests sample.
        .macro function name
        .type \name, @function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm

        .text
        .globl _start
        function _start
        .cfi_undefined rip
        call outer
in_start:
        hlt
        end _start

        function outer
        call inner
in_outer:
        ret
        end outer

        function inner
        sub $24, %rsp
        .cfi_adjust_cfa_offset 24
framed: call leaf
in_inner:
        add $24, %rsp
        .cfi_adjust_cfa_offset -24
        ret
        end inner

        function leaf
        ret
        end leaf
