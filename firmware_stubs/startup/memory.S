// The functions that the compiler calls even in freestanding code.

        .text
        .globl memcpy, memmove, memset, memcmp

memmove:
        mov %rdi, %rax
        sub %rsi, %rax
        cmp %rdx, %rax
        jae memcpy                      // The target does not begin inside the source.
        mov %rdi, %rax
        mov %rdx, %rcx
        lea -1(%rdi, %rdx), %rdi
        lea -1(%rsi, %rdx), %rsi
        std
        rep movsb
        cld
        ret

memcpy: mov %rdi, %rax
        mov %rdx, %rcx
        rep movsb
        ret

memset: mov %rdi, %r8
        mov %esi, %eax
        mov %rdx, %rcx
        rep stosb
        mov %r8, %rax
        ret

memcmp: mov %rdx, %rcx
        xor %eax, %eax
        repe cmpsb
        je 1f
        sbb %eax, %eax
        neg %eax                        // CMPSB subtracts the first operand from the second.
        lea -1(%rax, %rax), %eax
1:      ret

        .section .note.GNU-stack, "", @progbits
