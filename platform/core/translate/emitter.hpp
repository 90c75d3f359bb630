#pragma once

#include "platform/core/translate/translation_cache.hpp"

#include <asmjit/x86.h>

#include <deque>
#include <functional>

namespace tracesim::x86 {

namespace host = asmjit::x86;

/// The host registers that have a fixed use in translated code. Calls preserve them.
namespace pinned {
inline constexpr host::Gpq registers = host::rbx;    ///< Holds Emitter::registers_base.
inline constexpr host::Gpq model = host::rbp;  ///< Points to the PipelineModel.
inline constexpr host::Gpq last_retire = host::r12;
inline constexpr host::Gpq next_issue = host::r13;
inline constexpr host::Gpq cursor = host::r14;  ///< The cursor at the end of the block.
inline constexpr host::Gpq run = host::r15;     ///< Points to the TranslatedRun.
}  // namespace pinned

/// An instruction's place in its block, counted from the end. The last has -1.
using Position = int;

/// The place of an instruction's retire time.
inline host::Mem cursor_at(Position position)
{
    return host::qword_ptr(pinned::cursor, position * int{sizeof(Ticks)});
}

/// What an instruction does with an operand.
enum class Use : u8 { read, write, modify };

/// Host code that all blocks share.
struct Routines {
    static constexpr unsigned access_sizes = 5;

    void (*enter)(HostCode) = nullptr;
    /// Trampolines to the Helpers, which supply the first argument. They return with ZF set after
    /// Progress::executed, and they leave translated code after Progress::ended.
    const void* interpret = nullptr;
    const void* check = nullptr;
    const void* check_branch = nullptr;
    /// Returns in RAX the code for the block at RIP, which is `no_host_code` if it is not at hand.
    const void* find_block = nullptr;
    /// The soft TLB's look-ups, by Use and by the logarithm of the size. See MemoryCode.
    std::array<std::array<const void*, access_sizes>, 3> look_up{};
};

/// Assembles one piece of host code, of which the part that rarely runs has a place of its own.
class Emitter : public host::Assembler {
public:
    struct Places {
        u8* common = nullptr;
        u8* rare = nullptr;
    };

    Emitter(const TranslationContext& target, const Routines& shared, Places places);

    const TranslationContext& context;
    const Routines& routines;

    /// Returns a memory operand for an object of the simulator. It may clobber R11, and it
    /// preserves the host's flags.
    host::Mem at(const void* object, unsigned size);
    template <class T>
    host::Mem at(const T& object)
    {
        return at(&object, sizeof(T));
    }

    /// The same for an object that is `offset` bytes further on.
    host::Mem at(const auto& object, const host::Gp& offset)
    {
        host::Mem operand = at(object);
        operand.setIndex(offset);
        return operand;
    }

    /// From here, a one-byte displacement reaches the Effects, the general registers and RIP.
    const void* registers_base() const { return &context.cpu.registers.general[rsp]; }

    /// The address of the next instruction to be emitted.
    const void* here() const { return origin_ + offset(); }
    /// Starts one of the Routines, and returns its address.
    const void* start_routine();

    template <class Function>
    void call_to(Function* function)
    {
        call_address(reinterpret_cast<u64>(function));
    }

    /// Calls `function(*object, arguments...)`. The arguments, of which there are at most five, may
    /// be immediates, results of `at`, or in any 64-bit registers but R10.
    template <class Function>
    void call_method(Function* function, const void* object,
                     std::initializer_list<asmjit::Operand> arguments)
    {
        load_arguments(arguments);
        load_address(host::rdi, object);
        call_to(function);
    }

    void load_address(const host::Gp& target, const void* object);
    /// It may clobber R10, and it preserves the host's flags.
    void store_constant(const host::Mem& target, u64 value);

    /// Returns a label for code that rarely runs. `write` emits it after all the other code.
    asmjit::Label out_of_line(std::function<void()> write);

    /// Returns the code for each of the Places.
    std::pair<std::span<const u8>, std::span<const u8>> finish();

private:
    /// An instruction that AsmJit refuses is a bug in the simulator.
    struct Thrower : asmjit::ErrorHandler {
        void handleError(asmjit::Error error, const char* message, BaseEmitter* origin) override;
    };

    void load_arguments(std::initializer_list<asmjit::Operand> arguments);
    void call_address(u64 address);

    Places places_;
    const u8* origin_;  ///< Of the part that is being written.
    Thrower thrower_;
    asmjit::CodeHolder holder_;
    std::deque<std::pair<asmjit::Label, std::function<void()>>> out_of_line_;
};

constexpr bool fits_32_bits(u64 value)
{
    return value == static_cast<u64>(static_cast<std::int32_t>(value));
}

/// Returns the host register that names the low `bytes` of `whole`.
host::Gp sized(const host::Gp& whole, unsigned bytes);

}  // namespace tracesim::x86
