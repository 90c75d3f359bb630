// void count_down(u64 turns): the examples' workload. In assembly, so that its instructions and
// branches are known exactly. RDI holds the turns that are left.

        .text
        .globl count_down, count_down_branch, count_down_return
        .type count_down, @function
count_down:
        dec %rdi
count_down_branch:
        jnz count_down
count_down_return:
        ret
        .size count_down, . - count_down

        .section .note.GNU-stack, "", @progbits
