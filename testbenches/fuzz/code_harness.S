// What surrounds the random code of code_target.cpp. It lies at 0x100000 and is entered in long mode,
// with an IRET frame for the code on its stack. After any exception or interrupt the code goes on
// one byte further, so all of it is tried.

    .intel_syntax noprefix
    .set code, 0x200000
    .set code_mask, 0x3f
    .set fault_stack, 0x110000
    .set frame_size, 40
#define AT(label) (0x100000 + label - code_harness)

    .section .rodata
    .globl code_harness, code_harness_end
code_harness:
    lgdt [rip + gdt_pointer]
    lidt [rip + idt_pointer]
    ltr [rip + task_selector]
    iretq

resume:
    mov esp, fault_stack - frame_size
    inc qword ptr [rsp]
    and qword ptr [rsp], code_mask
    or qword ptr [rsp], code
    iretq

    .balign 8
task_state:
    .fill 36
    .quad fault_stack               // IST1
    .fill 60
gdt:
    .quad 0
    .quad 0x00cf9b000000ffff        // 0x08: 32-bit code
    .quad 0x00af9b000000ffff        // 0x10: 64-bit code
    .quad 0x00cf93000000ffff        // 0x18: data
    .quad 0x00cffb000000ffff        // 0x20: the same three for ring 3
    .quad 0x00cff3000000ffff
    .quad 0x00affb000000ffff
    .word 103, AT(task_state) & 0xffff, 0x8900 + (AT(task_state) >> 16), 0, 0, 0, 0, 0
idt:
    .rept 256
    .word AT(resume) & 0xffff, 0x10, 0xee01, AT(resume) >> 16, 0, 0, 0, 0
    .endr
gdt_pointer:
    .word idt - gdt - 1
    .quad AT(gdt)
idt_pointer:
    .word 256 * 16 - 1
    .quad AT(idt)
task_selector:
    .word 0x38
code_harness_end:

    .section .note.GNU-stack, "", @progbits
