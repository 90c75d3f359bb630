#pragma once

#include "platform/core/translate/translations.hpp"

#include <asmjit/x86.h>

#include <functional>

namespace tracesim::x86 {

namespace host = asmjit::x86;

/// The host's registers that translated code keeps for itself. Calls preserve them.
namespace kept {
inline constexpr host::Gpq registers = host::rbx;   ///< The guest's.
inline constexpr host::Gpq ready = host::rbp;       ///< Into the pipeline's ready times.
inline constexpr host::Gpq now = host::r12;         ///< Zero with flat timing.
inline constexpr host::Gpq next_issue = host::r13;  ///< The issue time, within an instruction.
inline constexpr host::Gpq cursor = host::r14;      ///< That of the block's first instruction.
inline constexpr host::Gpq run = host::r15;
}  // namespace kept

enum class Use : u8 { read, write, modify };

/// Host code that all blocks share.
struct Routines {
    static constexpr unsigned access_sizes = 5;

    void (*enter)(HostCode) = nullptr;
    /// As CallsToEngine, with the first argument left out. They set ZF after Progress::executed,
    /// and after Progress::ended leave translated code.
    const void* interpret = nullptr;
    const void* check = nullptr;
    const void* check_branch = nullptr;
    /// By Use, and by the logarithm of the size. MemoryCode describes them.
    std::array<std::array<const void*, access_sizes>, 3> look_up{};
};

/// Assembles one piece of host code for a given place.
class Emitter : public host::Assembler {
public:
    Emitter(const Machine& target, const Routines& shared, const u8* place);

    const Machine& machine;
    const Routines& routines;

    /// An object of the machine as an operand. It may load R11, and keeps the host's flags.
    host::Mem at(const void* object, unsigned size);
    template <class T>
    host::Mem at(const T& object)
    {
        return at(&object, sizeof(T));
    }

    /// Where the next instruction will lie.
    const void* here() const { return place_ + offset(); }

    template <class Function>
    void call_to(Function* function)
    {
        call_address(reinterpret_cast<u64>(function));
    }

    void point(const host::Gp& target, const void* object);
    /// These three may load R10. The first keeps the host's flags.
    void put(const host::Mem& target, u64 value);
    void raise_to(const host::Gp& target, const host::Gp& least);
    void raise_to(const host::Gp& target, const host::Mem& least);

    /// Returns the label of code that is rarely run, and so is written after all the rest.
    asmjit::Label aside(std::function<void()> write);

    std::span<const u8> finish();

private:
    /// Mistakes in what is emitted are the simulator's own.
    struct Thrower : asmjit::ErrorHandler {
        void handleError(asmjit::Error error, const char* message, BaseEmitter* origin) override;
    };

    void call_address(u64 address);

    const u8* place_;
    Thrower thrower_;
    asmjit::CodeHolder holder_;
    std::vector<std::pair<asmjit::Label, std::function<void()>>> asides_;
};

constexpr bool fits_32_bits(u64 value)
{
    return value == static_cast<u64>(static_cast<std::int32_t>(value));
}

/// The low bytes of a general register of the host.
host::Gp sized(const host::Gp& whole, unsigned bytes);

}  // namespace tracesim::x86
