#pragma once

#include "model/cpuid.hpp"
#include "model/retirement.hpp"
#include "platform/core/memory/mmu.hpp"
#include "platform/core/state/effects.hpp"
#include "platform/core/state/fault.hpp"
#include "platform/core/state/registers.hpp"

namespace tracesim::x86 {

/// What instructions can ask of the rest of the processor.
class Environment {
public:
    virtual ~Environment() = default;
    virtual model::CpuidResult cpuid(u32 leaf, u32 subleaf) const = 0;
    virtual u64 time_stamp() const = 0;
    /// Takes the line out of the timing model's caches.
    virtual void flush_line(PhysicalAddress address) = 0;
};

/// All that an instruction's semantics can touch.
struct Cpu {
    Cpu(Environment& processor, CodeKeeper& code) : environment(processor), mmu(code) {}

    template <class T>
    [[gnu::always_inline]] T load(LinearAddress address)
    {
        T value;
        effects.load = {address, mmu.read_value(address, value)};
        effects.bits |= Effects::loaded;
        return value;
    }

    template <class T>
    [[gnu::always_inline]] void store(LinearAddress address, const T& value)
    {
        effects.store = {address, mmu.write_value(address, value)};
        effects.bits |= Effects::stored;
    }

    Registers registers;
    Effects effects;
    LinearAddress system_call_entry;  ///< IA32_LSTAR.
    Environment& environment;
    Mmu mmu;
    bool has_ptwrite = false;
    std::optional<model::TraceWrite> trace_write;  ///< Of a PTWRITE, until the units have it.
};

}  // namespace tracesim::x86
