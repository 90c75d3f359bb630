// What an image cannot say in C++: its entry, its interrupt entries, and the way to ring 3 and back.
// The selectors and the vector are those of descriptor_tables.cpp.

        .set kernel_data, 0x18
        .set user_data, 0x28 | 3
        .set user_code, 0x30 | 3
        .set leave_user_mode_vector, 0x80
        .set stack_bytes, 0x10000
        .set fxsave_bytes, 512

        .macro function name
        .globl \name
        .type \name, @function
\name:
        .endm

        .macro end name
        .size \name, . - \name
        .endm

        .text

// Entered in ring 0 with a stack at the top of RAM, and the size of RAM in RDI.
function _start
        xor %ebp, %ebp
        and $-16, %rsp
        call start_image
end _start

// One entry of 16 bytes for each exception. All reach handle_exception with the same frame.
        .balign 16
function exception_entries
        .set vector, 0
        .rept 32
        .balign 16
        .if vector != 8 && (vector < 10 || vector > 14) && vector != 17 && vector != 21
        push $0                         // These have no error code.
        .endif
        push $vector
        jmp enter_exception
        .set vector, vector + 1
        .endr
enter_exception:
        .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push %\register
        .endr
        lea 9 * 8(%rsp), %rdi
        sub $fxsave_bytes, %rsp
        fxsave64 (%rsp)
        cld
        call handle_exception
        fxrstor64 (%rsp)
        add $fxsave_bytes, %rsp
        .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
        pop %\register
        .endr
        add $16, %rsp
        iretq
end exception_entries

// bool probe_msr(u32 address). After a #GP, handle_exception goes on at msr_probe_failed.
        .globl msr_probe, msr_probe_failed
function probe_msr
        mov %edi, %ecx
msr_probe:
        rdmsr
        mov $1, %eax
        ret
msr_probe_failed:
        xor %eax, %eax
        ret
end probe_msr

// void run_in_user_mode(void (*function)(u64), u64 argument)
function run_in_user_mode
        mov %rsp, kernel_stack_pointer(%rip)
        xchg %rdi, %rsi
        push $user_data
        push $user_stack_top
        pushfq
        push $user_code
        push $user_mode
        iretq
end run_in_user_mode

function user_mode
        call *%rsi
        int $leave_user_mode_vector
end user_mode

// Drops the interrupt's frame, and returns from run_in_user_mode.
function leave_user_mode
        mov $kernel_data, %eax
        mov %eax, %ss
        mov kernel_stack_pointer(%rip), %rsp
        ret
end leave_user_mode

        .bss
        .balign 16
        .skip stack_bytes
user_stack_top:
kernel_stack_pointer:
        .skip 8

        .section .note.GNU-stack, "", @progbits
