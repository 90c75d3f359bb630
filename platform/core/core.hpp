#pragma once

#include "model/retirement_interface.hpp"
#include "model/types/cpuid.hpp"
#include "platform/core/memory/mmu.hpp"
#include "platform/core/state/fault.hpp"
#include "platform/core/state/registers.hpp"
#include "platform/core/state/system_registers.hpp"
#include "platform/core/timing/baseline_step.hpp"

#include <functional>
#include <memory>
#include <set>
#include <string>

namespace tracesim::model {
struct Profile;
}

namespace tracesim::x86 {

class Board;
class Engine;
class InstructionSupplier;
class StreamWatcher;

enum class StopReason : u8 {
    limit,          ///< The instructions asked for have retired.
    system_call,    ///< SYSCALL has retired. The core is in ring 0, and RCX is the return address.
    fault,          ///< RIP is at the instruction that faulted, or behind a single step.
    interrupt,      ///< A PMI is pending. The instruction in flight has retired.
    unimplemented,  ///< RIP is at a valid instruction that has no handler.
    breakpoint,     ///< RIP is at a breakpoint, or a skip has ended.
    /// The board was accessed, one of the StopConditions holds, or the core has ended its turn so
    /// that processors that are behind it can run.
    board,
    halted,  ///< With a board: HLT has retired. Only an interrupt wakes the core.
};

/// The conditions under which Core::run returns early.
struct StopConditions {
    Cycles cycle = never;  ///< Stop after the first instruction that retires at or after this.
    bool pmi = true;   ///< Stop when a PMI is pending. The board clears this once it has seen it.
    bool nmi = false;  ///< Stop as soon as the core can take an NMI.
    bool interrupt = false;  ///< Stop as soon as it can take a maskable interrupt.
};

/// The architectural state of the core.
struct CoreState {
    Registers registers;
    SystemRegisters system;
    u64 cr3 = 0;
    Ring ring = Ring::kernel;
    Cycles now;
};

struct Stop {
    StopReason reason = StopReason::limit;
    Fault fault;
};

/// Is called with the address and length of each instruction that retires.
using InstructionWatcher = std::function<void(LinearAddress, u8)>;

/// An x86-64 processor with its timing model, wired to the tracing units. It starts in ring 0.
/// Whenever it stops, the units have seen every instruction that has retired.
class Core {
public:
    /// The profile and the units must outlive the core. It is in one machine with `neighbour`, at
    /// its profile's seat. Throws InputError if the parameters conflict.
    Core(const model::Profile& profile, model::RetirementInterface& units,
         Core* neighbour = nullptr);
    ~Core();

    /// These may be read and changed whenever the core is not running, except for the ring.
    Registers& registers();
    Mmu& mmu();

    /// Sets IA32_LSTAR, and as Linux does beside it, IA32_TSC_AUX to the processor's number.
    void set_system_call_entry(LinearAddress entry);

    /// Makes RDRAND and RDSEED return the host's randomness instead of seeded numbers.
    void use_host_randomness();

    /// Makes the core single-step, as under sim.step, and report each instruction.
    void watch_instructions(InstructionWatcher watcher);

    /// Makes the core time each instruction a second time, as if nothing were tracing the program,
    /// and report it. Without `wants_events`, it reports only those that take time. `baseline_now`
    /// is the clock of that run. Call it before the first run.
    void start_baseline(bool wants_events, BaselineWatcher watcher);
    Cycles baseline_now() const;

    /// Call these before the first run, with objects that outlive the last. With a supplier, the
    /// core fetches nothing from memory.
    void watch_stream(StreamWatcher& watcher);
    void supply_instructions(InstructionSupplier& supplier);

    /// Makes timing flat until `stop_skipping`, whatever the profile says. When that many
    /// instructions have retired in all, the core stops as if at a breakpoint. It cannot be used
    /// together with a baseline.
    void skip(u64 instructions);
    void stop_skipping();

    /// Runs at most that many instructions. Each part of a REP instruction counts as one.
    Stop run(u64 instructions, const StopConditions& until = {});

    /// Makes the core part of a whole machine, before the first run. It then walks the page tables
    /// itself, and does not stop at SYSCALL. The board must outlive the core. A later call
    /// replaces the state, as INIT does, but never sets the time back.
    void start_on(Board& board, const CoreState& state);
    CoreState state() const;
    const SystemRegisters& system() const;

    bool accepts_nmi() const;
    bool accepts_interrupts() const;
    /// These enter the guest's handler. They return false after a triple fault.
    bool raise(const Fault& fault);
    bool take_nmi();
    bool take_interrupt(u8 vector);

    /// Translates an address as a ring 0 access would, but with no side effects.
    std::optional<PhysicalAddress> look_up(LinearAddress address, Access access) const;
    /// Sets a debugger's breakpoints, which are invisible to the guest.
    void set_breakpoints(std::set<LinearAddress> addresses);
    /// The same for watchpoints, after whose hit the core stops as at a breakpoint. Their bits must
    /// not be those of DR0 to DR3.
    void set_watchpoints(std::vector<Watchpoint> watchpoints);
    /// Returns the bits of those that were hit since the last call.
    u64 take_watchpoint_hits();
    /// During an access to the board, returns the address of the instruction that makes it.
    LinearAddress current_instruction() const;

    /// For a core without a board: makes the far transfer of an interrupt or exception, from RIP to
    /// a handler in ring 0. A software interrupt retires with it.
    void enter_kernel(LinearAddress handler, const Fault& cause);

    /// Makes the far transfer from ring 0 to `target` in ring 3, by IRET or by SYSRET.
    void return_to_user(LinearAddress target, bool by_iret = false);

    /// Lets time pass in the current ring, for work that the host did on the guest's behalf.
    void spend(Cycles cycles);
    /// The same for the work of a tracing driver, which the baseline leaves out.
    void spend_on_tracing(Cycles cycles);
    /// Leaves in the caches a page that the host cleared or copied on the guest's behalf.
    void write_page(PhysicalAddress page);

    Cycles now() const;
    u64 instructions_retired() const;
    /// Counts like `instructions_retired`, but each part of a REP instruction is one step.
    u64 steps() const;
    model::CpuidResult cpuid(u32 leaf, u32 subleaf) const;

    /// The events that the current timing model never raises.
    model::EventSet unmodelled_events() const;

    /// The bytes and disassembly of the instruction at RIP, for messages.
    std::string describe_instruction();
    /// If the fault at RIP is a #UD for an extension that the core lacks, returns a message that
    /// names the instruction and the extension.
    std::optional<std::string> describe_missing_extension(const Fault& fault);

private:
    std::unique_ptr<Engine> engine_;
};

}  // namespace tracesim::x86
