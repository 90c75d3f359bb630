#pragma once

#include "platform/core/semantics/operands.hpp"

namespace tracesim::x86 {

/// A memory operand of an offset and a selector.
template <class T>
struct FarPointer {
    FarPointer(Cpu& cpu, const Instruction& instruction)
        : offset(Memory<T>::read(cpu, instruction)),
          selector(cpu.load<u16>(linear_address(cpu, instruction) + sizeof(T)))
    {
    }

    T offset;
    u16 selector;
};

}  // namespace tracesim::x86
