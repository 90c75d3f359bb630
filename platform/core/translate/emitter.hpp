#pragma once

#include "platform/core/translate/translation_cache.hpp"

#include <asmjit/x86.h>

#include <deque>
#include <functional>

namespace tracesim::x86 {

namespace host = asmjit::x86;

/// The host registers that have a fixed use in translated code. Calls preserve them.
namespace pinned {
inline constexpr host::Gpq registers = host::rbx;  ///< Holds Emitter::registers_base.
inline constexpr host::Gpq model = host::rbp;      ///< Points to the PipelineModel.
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
    /// By the logarithm of the size of an access.
    using BySize = std::array<const void*, 6>;

    void (*enter)(HostCode) = nullptr;
    /// Trampolines to the Helpers, which supply the first argument. They return with ZF set after
    /// Progress::executed, and they leave translated code after Progress::ended.
    const void* interpret = nullptr;
    const void* check = nullptr;
    /// Returns in RAX the code for the block at RIP, which is `no_host_code` if it is not at hand.
    const void* find_block = nullptr;
    const void* list_branch = nullptr;  ///< See TallyCode.
    const void* materialise_flags = nullptr;
    /// By PendingFlags::operation. Each gives the host the guest's flags, except for AF.
    std::array<const void*, PendingFlags::operations> repeat_flags{};

    /// It times the conditional jumps that have one Cost and go one way.
    struct ConditionalJump {
        Cost cost;
        bool taken = false;
        const void* code = nullptr;
    };

    /// See HitCode.
    struct Timing {
        BySize load{};
        BySize store{};
        std::vector<ConditionalJump> conditional_jumps;  ///< They are added as needed.
    };
    std::array<Timing, clock_count> timing;
};

/// Assembles one piece of host code, of which the part that rarely runs has a place of its own.
class Emitter : public host::Assembler {
public:
    struct Places {
        u8* common = nullptr;
        u8* rare = nullptr;
    };

    Emitter(const TranslationContext& target, Routines& shared, Places places);

    const TranslationContext& context;
    Routines& routines;

    /// Which pipeline the pinned registers belong to.
    Clock clock = observed_clock;
    Pipeline& pipeline() const
    {
        return clock == observed_clock ? context.pipeline : context.baseline->pipeline();
    }
    Routines::Timing& timing_routines() const { return routines.timing.at(clock); }
    bool sums_waits() const { return clock == observed_clock && context.sums_waits(); }

    /// Returns a memory operand for an object of the simulator. It may clobber R11, and it
    /// preserves the host's flags.
    host::Mem at(const void* object, unsigned size);
    template <class T>
    host::Mem at(const T& object)
    {
        return at(&object, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    }

    /// The same for an object that is `index` times `scale` bytes further on.
    host::Mem at(const auto& object, const host::Gp& index, unsigned scale = 1)
    {
        host::Mem operand = at(object);
        operand.setIndex(index, std::countr_zero(scale));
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

    /// Puts the arguments where `call_method` would. It skips empty ones.
    void load_arguments(std::initializer_list<asmjit::Operand> arguments);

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

    /// time = max(time, other)
    void keep_later(const host::Gp& time, const asmjit::Operand& other)
    {
        emit(host::Inst::kIdCmp, time, other);
        emit(host::Inst::kIdCmovb, time, other);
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

    void call_address(u64 address);

    Places places_;
    const u8* origin_;  ///< Of the part that is being written.
    Thrower thrower_;
    asmjit::CodeHolder holder_;
    std::deque<std::function<void()>> out_of_line_;
};

constexpr bool fits_32_bits(u64 value)
{
    return value == static_cast<u64>(static_cast<std::int32_t>(value));
}

/// Returns the host register that names the low `bytes` of `whole`.
host::Gp sized(const host::Gp& whole, unsigned bytes);

}  // namespace tracesim::x86
