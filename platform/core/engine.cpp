#include "platform/core/engine.hpp"

#include "model/profiles/profile.hpp"
#include "platform/core/cpuid.hpp"
#include "platform/core/system/extensions.hpp"
#include "platform/harness/parameters.hpp"

namespace tracesim::x86 {

using model::Event;

namespace {

u64 saturating_add(u64 left, u64 right)
{
    return left + std::min(right, ~left);
}

}  // namespace

Engine::Engine(const model::Profile& profile, model::RetirementInterface& units, Engine* neighbour)
    : units_(units), timing_(profile),
      package_(neighbour != nullptr ? neighbour->package_ : std::make_shared<Package>()),
      quantum_{profile.get(parameter::sim_quantum)},
      step_by_step_(profile.get(parameter::sim_step)), cpu_(profile, *this, blocks_),
      blocks_(cpu_.mmu, cpu_.effects, cpu_.mode, timing_),
      pipeline_(timing_, cpu_.effects, cpu_.mmu,
                {package_->caches, [this](Cycles cycle) { end_turn(cycle); }}),
      translations_(cpu_, blocks_, pipeline_, tally_, timing_),
      translates_(profile.get(parameter::sim_translate))
{
    if (neighbour != nullptr) {
        cpu_.mmu.join(neighbour->cpu_.mmu);
    }
    enable_extensions(cpu_);
    cpu_.system.prefetchers_off = timing_.prefetchers_off;
}

model::CpuidResult Engine::cpuid(u32 leaf, u32 subleaf) const
{
    return x86::cpuid(cpu_, timing_, leaf, subleaf);
}

void Engine::watch_instructions(InstructionWatcher watcher)
{
    watcher_ = std::move(watcher);
    step_by_step_ = true;
}

void Engine::set_skip(std::optional<u64> instructions)
{
    end_of_skip_ = instructions.value_or(~u64{0});
    timing_.flat = instructions || cpu_.profile.get(parameter::sim_timing_is_flat);
    pipeline_.stall(Cycles{0});
    translations_.flush();
}

Stop Engine::run(u64 instructions, const StopConditions& until)
{
    if (timing_.seat.processors == 1 || timing_.flat || cpu_.system.halted) {
        return run_turn(instructions, until);
    }
    for_each_pipeline([](Pipeline& pipeline) { pipeline.memory().begin_turn(); });
    SharedIssue& issue = package_->issue_by_core[timing_.seat.core];
    if (issue.busy_until() > now()) {
        spend(issue.busy_until() - now());
    }
    const Cycles start = now();
    const u64 steps_before = steps();
    const Stop stop = run_turn(instructions, until);
    const Cycles full_cycles{(steps() - steps_before) / timing_.width};
    issue.take(start, std::min(full_cycles, now() - start), quantum_ + quantum_);
    for_each_pipeline([&](Pipeline& pipeline) { pipeline.memory().end_turn(now()); });
    return stop;
}

void Engine::end_turn(Cycles cycle)
{
    end_of_turn_ = std::min(end_of_turn_, cycle);
    bounds_.ticks = std::min(bounds_.ticks, pipeline_.ticks_at(cycle));
    translations_.shorten_run(bounds_.ticks);
}

// The others catch up before this processor goes on. So whoever sees what it does afterwards reads
// a later time.
u64 Engine::time_stamp()
{
    if (timing_.seat.processors > 1) {
        cpu_.effects.bits |= Effects::attention;
        end_of_turn_ = {};
    }
    return now().value;
}

Stop Engine::run_turn(u64 instructions, const StopConditions& until)
{
    const u64 last_step = saturating_add(pipeline_.steps(), instructions);
    follow_system_registers();
    accessed_board_ = false;
    end_of_turn_ = until.cycle;
    try {
        while (is_within_pair_ || !until.pmi || !units_.interrupt_pending()) {
            if (cpu_.system.halted) {
                return {StopReason::halted};
            }
            if (accessed_board_ ||
                (!is_within_pair_ && (now() >= end_of_turn_ || (until.nmi && accepts_nmi()) ||
                                      (until.interrupt && accepts_interrupts())))) {
                return {StopReason::board};
            }
            if (pipeline_.steps() == last_step) {
                return {StopReason::limit};
            }
            if (instructions_retired() >= end_of_skip_) {
                return {StopReason::breakpoint};
            }
            const u64 steps =
                std::min(last_step - pipeline_.steps(), end_of_skip_ - instructions_retired());
            if (const auto stop = run_until_attention(steps, end_of_turn_)) {
                return *stop;
            }
        }
        return {StopReason::interrupt};
    } catch (const Fault& fault) {
        cpu_.mmu.take_watchpoint_hits();
        cpu_.system_effects = {};
        return {StopReason::fault, fault};
    } catch (const Unimplemented&) {
        return {StopReason::unimplemented};
    }
}

/// Runs up to the first instruction that needs attention, with the debug exceptions around it.
std::optional<Stop> Engine::run_until_attention(u64 max_steps, Cycles until)
{
    u64& flags = cpu_.registers.control_flags;
    if (blocks_.has_breakpoint_at(cpu_.registers.rip)) [[unlikely]] {
        if (const auto stop = check_breakpoint((flags & rflags::resume) != 0)) {
            return stop;
        }
    }
    flags &= ~rflags::resume;
    const bool single_step = (flags & rflags::trap) != 0;
    const bool is_shadowed = std::exchange(cpu_.system.shadow, Shadow::none) != Shadow::none;
    const bool runs_one_step = std::exchange(entry_needs_attention_, false) || single_step ||
                               is_shadowed || is_within_pair_;
    const Ring ring = ring_;
    try {
        run_to_horizon(runs_one_step ? 1 : max_steps, until);
    } catch (const BreakpointReached&) {
        return std::nullopt;
    }
    if (ring_ != ring && board_ == nullptr) {
        return Stop{StopReason::system_call};
    }
    if (cpu_.system.shadow == Shadow::all) {
        return std::nullopt;
    }
    const u64 hits = cpu_.mmu.take_watchpoint_hits();
    debugger_hits_ |= hits & ~dr6::breakpoints;
    u64 causes = hits & dr6::breakpoints;
    // SYSCALL is the only entry to ring 0 that retires as an instruction. The new TF applies to it.
    if (single_step && (ring_ >= ring || (flags & rflags::trap) != 0)) {
        const bool has_branched =
            cpu_.effects.has(Effects::branched) && !cpu_.effects.has(Effects::not_taken);
        causes |= has_branched || !traps_on_branches_only() ? dr6::single_step : 0;
    }
    if (causes == 0) {
        return debugger_hits_ != 0 ? std::optional(Stop{StopReason::breakpoint}) : std::nullopt;
    }
    cpu_.system.dr6 = (cpu_.system.dr6 & ~dr6::breakpoints) | causes;
    return Stop{StopReason::fault, Fault{Vector::debug}};
}

void Engine::follow_system_registers()
{
    for_each_pipeline([&](Pipeline& pipeline) {
        pipeline.memory().set_address_space(cpu_.mmu.cr3());
        pipeline.memory().turn_prefetchers_off(cpu_.system.prefetchers_off);
    });
}

void Engine::flush_branch_predictor()
{
    for_each_pipeline([](Pipeline& pipeline) { pipeline.model().predictor().flush(); });
}

// Whether an instruction lies past the horizon is known only once it has been executed and timed.
// So the loop runs up to and including the first one that does. The units get that one as a
// retirement, and all before it as a tally.
void Engine::run_to_horizon(u64 max_steps, Cycles until)
{
    const model::Horizon horizon = units_.horizon();
    if (horizon.counted.contains(Event::instructions)) {
        max_steps = std::min(max_steps - 1, horizon.allowance[Event::instructions]) + 1;
    }
    registers_before_.reset();
    if (horizon.registers_before) {
        copy_for_pebs(cpu_.registers, registers_before_.emplace());
        max_steps = 1;
    }
    slow_load_latency_ = horizon.slow_load_latency;
    tally_.start(horizon);
    const bool accounts = pipeline_.count(horizon.counted);
    translations_.watch();
    if (baseline_) {
        baseline_->pipeline().count(horizon.counted);
    }
    start_tally();
    bounds_ = {.last_step = saturating_add(pipeline_.steps(), step_by_step_ ? 1 : max_steps),
               .ticks = pipeline_.ticks_at(std::min(horizon.cycle, until)),
               .deadline = horizon.cycle,
               .effects = tally_.effects_mask() | Effects::attention | Effects::unfinished};

    const Instruction* last = nullptr;
    try {
        if (baseline_ || stream_ != nullptr || accounts) {
            last = timing_.flat ? &execute<true, true>() : &execute<false, true>();
        } else {
            last = timing_.flat ? &execute<true, false>() : &execute<false, false>();
        }
    } catch (...) {
        flush_tally(cpu_.registers.rip);
        throw;
    }
    if (pipeline_.steps() - 1 > steps_before_tally_) {
        hand_over_tally(instructions_retired() - 1 - instructions_before_tally_,
                        pipeline_.previous(), last->address);
    }
    report_retirement(*last);
}

void Engine::start_tally()
{
    tally_.clear();
    steps_before_tally_ = pipeline_.steps();
    instructions_before_tally_ = instructions_retired();
}

/// Reports every instruction that has retired since the tally was started.
void Engine::flush_tally(LinearAddress next_address)
{
    if (pipeline_.steps() > steps_before_tally_) {
        hand_over_tally(instructions_retired() - instructions_before_tally_, now(), next_address);
        start_tally();
    }
}

void Engine::hand_over_tally(u64 instructions, Cycles cycle, LinearAddress next_address)
{
    units_.hand_over(tally_.tally(cycle, next_address, ring_, instructions));
}

void Engine::flush_line(PhysicalAddress address)
{
    for_each_pipeline([&](Pipeline& pipeline) { pipeline.memory().flush(address); });
    if (stream_ != nullptr) {
        stream_->flushed(address);
    }
}

void Engine::write_page(PhysicalAddress page)
{
    if (!timing_.flat) {
        for_each_pipeline([&](Pipeline& pipeline) { pipeline.memory().write_page(page); });
    }
    if (stream_ != nullptr) {
        stream_->wrote_page(page);
    }
}

void Engine::spend(Cycles cycles)
{
    if (stream_ != nullptr && ring_ == Ring::kernel) {  // A replay makes its own delays in ring 3.
        stream_->spent(cycles);
    }
    if (baseline_) {
        baseline_->pipeline().stall(cycles);
    }
    spend_on_tracing(cycles);
}

void Engine::spend_on_tracing(Cycles cycles)
{
    pipeline_.stall(cycles);
    units_.pass_time(now());
}

}  // namespace tracesim::x86
