#include "firmware_stubs/startup/descriptor_tables.hpp"

#include "firmware_stubs/registers.hpp"

#include <array>

// From entry.S.
extern "C" const char exception_entries[];
extern "C" const char leave_user_mode[];

namespace tracesim::firmware {
namespace {

using u16 = std::uint16_t;

// The loader has these first two in CS and SS already.
constexpr u16 kernel_code = 0x10;
constexpr u16 kernel_data = 0x18;
constexpr u16 user_data = 0x28;
constexpr u16 user_code = 0x30;
constexpr u16 task_state = 0x40;

// Bits of a descriptor.
constexpr u64 present = bit(47);
constexpr u64 ring_3 = u64{3} << 45;
constexpr u64 data_segment = present | bit(44) | u64{0x3} << 40;
constexpr u64 code_segment = present | bit(44) | u64{0xb} << 40 | bit(53);
constexpr u64 available_tss = present | u64{0x9} << 40;
constexpr u64 interrupt_gate = present | u64{0xe} << 40;

constexpr unsigned exception_count = 32;
constexpr unsigned exception_entry_bytes = 16;
constexpr unsigned nmi_vector = 2;
constexpr unsigned double_fault_vector = 8;
constexpr unsigned leave_user_mode_vector = 0x80;

struct [[gnu::packed]] TaskState {
    u32 reserved_0;
    u64 ring_stacks[3];
    u64 reserved_1;
    u64 interrupt_stacks[7];
    u16 reserved_2[5];
    u16 io_map_base;
};

struct [[gnu::packed]] TableRegister {
    u16 limit;
    const void* base;
};

struct Gate {
    u64 low;
    u64 high;
};

struct alignas(16) Stack {
    std::array<u8, 0x8000> bytes;

    u64 top() const { return reinterpret_cast<u64>(bytes.data() + bytes.size()); }
};

std::array<u64, task_state / 8 + 2> gdt;
std::array<Gate, 256> idt;
TaskState tss;
Stack ring_0_stack;
Stack nmi_stack;
Stack double_fault_stack;

Gate gate(const char* entry, u64 attributes)
{
    const auto address = reinterpret_cast<u64>(entry);
    return {field(address, 15, 0) | u64{kernel_code} << 16 | interrupt_gate | attributes |
                field(address, 31, 16) << 48,
            address >> 32};
}

/// An NMI can strike where the stack pointer is not yet valid, so it gets a stack of its own.
void give_stack(unsigned vector, u64 number, const Stack& stack)
{
    tss.interrupt_stacks[number - 1] = stack.top();
    idt[vector].low |= number << 32;
}

void fill_gdt()
{
    gdt[kernel_code / 8] = code_segment;
    gdt[kernel_data / 8] = data_segment;
    gdt[user_data / 8] = data_segment | ring_3;
    gdt[user_code / 8] = code_segment | ring_3;
    const auto base = reinterpret_cast<u64>(&tss);
    gdt[task_state / 8] =
        (sizeof tss - 1) | field(base, 23, 0) << 16 | available_tss | field(base, 31, 24) << 56;
    gdt[task_state / 8 + 1] = base >> 32;
}

}  // namespace

void load_descriptor_tables()
{
    fill_gdt();
    for (unsigned vector = 0; vector < exception_count; ++vector) {
        idt[vector] = gate(exception_entries + vector * exception_entry_bytes, 0);
    }
    idt[leave_user_mode_vector] = gate(leave_user_mode, ring_3);
    tss.ring_stacks[0] = ring_0_stack.top();
    tss.io_map_base = sizeof tss;
    give_stack(nmi_vector, 1, nmi_stack);
    give_stack(double_fault_vector, 2, double_fault_stack);

    const TableRegister gdtr{sizeof gdt - 1, &gdt};
    const TableRegister idtr{sizeof idt - 1, &idt};
    asm volatile("lgdt %0; lidt %1; ltr %2" : : "m"(gdtr), "m"(idtr), "r"(task_state) : "memory");
}

}  // namespace tracesim::firmware
