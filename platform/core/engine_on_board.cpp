// The part of the engine that only a whole machine needs: interrupts, devices and breakpoints.

#include "model/msr.hpp"
#include "platform/core/engine.hpp"
#include "platform/core/system/control_registers.hpp"

namespace tracesim::x86 {

void Engine::start_on(Board& board, const CoreState& state)
{
    board_ = &board;
    if (cpu_.system.halted) {
        units_.set_halted(false);
    }
    cpu_.registers = state.registers;
    cpu_.system = state.system;
    cpu_.system.prefetchers_off |= timing_.prefetchers_off;  // As firmware would leave them.
    cpu_.mmu.set_translator(page_walker_.emplace(cpu_, board));
    cpu_.mmu.set_cr3(state.cr3);
    cpu_.mmu.set_ring(state.ring);
    update_mode(cpu_);
    breakpoints_changed();
    spend(std::max(state.now, now()) - now());

    // The units learn the core's ring and mode only from a far transfer, so one is reported.
    model::Retirement arrival = transfer(model::BranchKind::far, cpu_.registers.rip, 0);
    arrival.system.cr3 = state.cr3;
    deliver(arrival);
    if (cpu_.system.halted) {
        units_.set_halted(true);
    }
}

Board& Engine::board()
{
    translations_.take_back(helper_instruction_);
    uncount_rest_of_block(helper_instruction_);
    flush_tally(current_address_);
    cpu_.effects.bits |= Effects::attention;
    accessed_board_ = true;
    if (board_ == nullptr) {
        throw Fault{Vector::general_protection};
    }
    return *board_;
}

bool Engine::accepts_nmi() const
{
    return !cpu_.system.nmi_blocked && cpu_.system.shadow != Shadow::all;
}

bool Engine::accepts_interrupts() const
{
    return (cpu_.registers.control_flags & rflags::interrupt) != 0 &&
           cpu_.system.shadow == Shadow::none;
}

bool Engine::take(const InterruptEvent& event)
{
    if (std::exchange(cpu_.system.halted, false)) {
        units_.set_halted(false);
    }
    const LinearAddress from = cpu_.registers.rip;
    start_tally();  // The tables may lie on a device, and that access must find an empty tally.
    cpu_.effects.bits = 0;
    const std::optional<InterruptEvent> delivered = enter_handler(cpu_, event);
    entry_needs_attention_ = cpu_.effects.has(Effects::attention);
    cpu_.effects.bits = 0;
    if (delivered) {
        report_interrupt(from, delivered->cause);
    }
    return delivered.has_value();
}

// LBR-12
bool Engine::traps_on_branches_only()
{
    return board_ != nullptr && (units_.read_msr(model::msr::debugctl).value_or(0) &
                                 model::debug_control::step_on_branches) != 0;
}

void Engine::set_breakpoints(std::set<LinearAddress> addresses)
{
    debugger_breakpoints_ = std::move(addresses);
    breakpoints_changed();
}

void Engine::set_watchpoints(std::vector<Watchpoint> watchpoints)
{
    debugger_watchpoints_ = std::move(watchpoints);
    breakpoints_changed();
}

void Engine::breakpoints_changed()
{
    std::vector<Watchpoint> watchpoints = data_breakpoints(cpu_.system);
    watchpoints.insert(watchpoints.end(), debugger_watchpoints_.begin(),
                       debugger_watchpoints_.end());
    cpu_.mmu.set_watchpoints(std::move(watchpoints));

    std::set<LinearAddress> addresses = debugger_breakpoints_;
    for (const LinearAddress address : instruction_breakpoints(cpu_.system)) {
        addresses.insert(address);
    }
    blocks_.set_breakpoints(std::move(addresses));
}

/// `resumes` is RFLAGS.RF. The later parts of a REP instruction do not hit a breakpoint either.
std::optional<Stop> Engine::check_breakpoint(bool resumes)
{
    const LinearAddress rip = cpu_.registers.rip;
    const bool is_mid_rep = cpu_.effects.has(Effects::unfinished);
    if (debugger_breakpoints_.contains(rip) && !is_mid_rep) {
        return Stop{StopReason::breakpoint};
    }
    const u64 hits = instruction_breakpoints_at(cpu_.system, rip);
    if (hits != 0 && !resumes && !is_mid_rep) {
        cpu_.system.dr6 = (cpu_.system.dr6 & ~dr6::breakpoints) | hits;
        return Stop{StopReason::fault, Fault{Vector::debug}};
    }
    blocks_.pass_breakpoint();
    return std::nullopt;
}

}  // namespace tracesim::x86
