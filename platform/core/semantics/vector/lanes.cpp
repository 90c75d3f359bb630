#include "platform/core/semantics/vector/lanes.hpp"

namespace tracesim::x86 {

Lanes load_lanes(Cpu& cpu, const Instruction& instruction)
{
    switch (1U << encoding_of(instruction).size_shift) {
    case sizeof(Lanes):
        return cpu.load<Lanes>(vector_address(cpu, instruction, sizeof(Lanes)));
    case sizeof(Packed):
        return {cpu.load<Packed>(vector_address(cpu, instruction, sizeof(Packed)))};
    case sizeof(u64):
        return {zero_extended(Memory<u64>::read(cpu, instruction))};
    case sizeof(u32):
        return {zero_extended(Memory<u32>::read(cpu, instruction))};
    case sizeof(u16):
        return {zero_extended(Memory<u16>::read(cpu, instruction))};
    default:
        return {zero_extended(Memory<u8>::read(cpu, instruction))};
    }
}

void store_lanes(Cpu& cpu, const Instruction& instruction, const Lanes& value)
{
    switch (1U << encoding_of(instruction).size_shift) {
    case sizeof(Lanes):
        return cpu.store(vector_address(cpu, instruction, sizeof(Lanes)), value);
    case sizeof(Packed):
        return cpu.store(vector_address(cpu, instruction, sizeof(Packed)), value.lower);
    default:
        return Memory<u64>::write(cpu, instruction, low<u64>(value.lower));
    }
}

}  // namespace tracesim::x86
