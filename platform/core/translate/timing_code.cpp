#include "platform/core/translate/timing_code.hpp"

#include "platform/core/translate/hit_code.hpp"
#include "platform/core/translate/host_ticks.hpp"

namespace tracesim::x86 {

namespace {

/// The Timer that writes host code. timing/timer.hpp describes its operations.
struct EmittingTimer {
    host::Mem retired(u64 back) const { return cursor_at(position - static_cast<Position>(back)); }
    host::Mem next_address() const { return out.at(out.context.cpu.registers.rip); }
    HostTicks read(Ticks& place) { return {allocator, out.at(place)}; }

    /// While waits are summed, the Accountant may be asked about a branch.
    void note(Ticks Milestones::*milestone, const HostTicks& time) const
    {
        if (!out.sums_waits()) {
            return;
        }
        if (milestone == &Milestones::issued && may_wait) {
            out.add(out.at(out.pipeline().accountant().waits.for_back_end), time.reg());
        }
        if (is_branch && milestone != &Milestones::started) {
            out.mov(out.at(out.pipeline().milestones().*milestone), time.reg());
        }
    }

    void unless_zero(const u64& place, auto rare_rule)
    {
        const asmjit::Label resume = out.newLabel();
        allocator.clobber_scratch_registers();
        out.cmp(out.at(place), 0);
        out.jne(out.out_of_line([&emitter = out, same_position = position, rare_rule, resume] {
            EmittingTimer timer{emitter, same_position};
            rare_rule(timer);
            emitter.jmp(resume);
        }));
        out.bind(resume);
    }

    Emitter& out;
    Position position = 0;
    bool may_wait = false;  ///< For the back end, before it issues.
    bool is_branch = false;
    HostTicks::Allocator allocator{out};
    HostTicks issue{allocator, pinned::next_issue};
    HostTicks retire{allocator, pinned::last_retire};
};

asmjit::Operand as_argument(const HostTicks& time)
{
    return time.reg();
}

asmjit::Operand as_argument(const host::Mem& place)
{
    return place;
}

asmjit::Operand as_argument(LinearAddress constant)
{
    return asmjit::Imm(constant.value);
}

asmjit::Operand as_argument(const asmjit::Imm& constant)
{
    return constant;
}

/// Calls the routine that HitCode has for the method, if any, and returns whether it did.
template <auto method>
bool call_routine(Emitter& out, const HostTicks& /*issue*/, const auto& second, const auto& third,
                  u32 size)
    requires requires { HitCode::routine(out.timing_routines(), HitCode::Method<method>{}, size); }
{
    const void* const routine =
        HitCode::routine(out.timing_routines(), HitCode::Method<method>{}, size);
    if (routine != nullptr) {
        out.load_arguments({{}, as_argument(second), as_argument(third)});
        out.call_to(routine);
    }
    return routine != nullptr;
}

template <auto method>
HostTicks call(EmittingTimer& timer, const auto&... arguments)
{
    bool has_called = false;
    if constexpr (requires { call_routine<method>(timer.out, arguments...); }) {
        has_called = call_routine<method>(timer.out, arguments...);
    }
    if (!has_called) {
        call_model<method>(timer.out, {as_argument(arguments)...});
    }
    timer.allocator.clobber_scratch_registers();
    return {timer.allocator, host::rax};
}

/// Emits a wait for the front end, and adds it to the Accountant's sum if that is kept.
void sum_wait(Emitter& out, const auto& write)
{
    const Ticks& sum = out.pipeline().accountant().waits.for_front_end;
    if (out.sums_waits()) {
        out.sub(out.at(sum), pinned::next_issue);
    }
    write();
    if (out.sums_waits()) {
        out.add(out.at(sum), pinned::next_issue);
    }
}

}  // namespace

// The call is in line where the decoders seem to be the rule.
void write_delivery(Emitter& emitter, Stretch& stretch)
{
    const FrontEnd& front_end = emitter.pipeline().model().front_end();
    const u32& hint = front_end.hint(stretch.window());
    const asmjit::Label delivered = emitter.newLabel();
    const auto deliver = [&emitter, &front_end, &stretch] {
        emitter.load_address(host::rcx, &emitter.context.run.delivered.at(emitter.clock));
        emitter.call_method(
            +[](FrontEnd& self, Ticks issue, Stretch& which, Stretch::Times& times) {
                return self.deliver(issue, which, times);
            },
            &front_end, {pinned::next_issue, asmjit::Imm(&stretch), host::rcx});
        sum_wait(emitter, [&] { emitter.mov(pinned::next_issue, host::rax); });
    };
    emitter.mov(host::eax, emitter.at(hint));
    emitter.or_(host::eax, emitter.at(front_end.uses_decoders()));
    emitter.cmp(host::eax, stretch.window());
    if ((hint | front_end.uses_decoders()) == stretch.window()) {
        emitter.jne(emitter.out_of_line([&emitter, deliver, delivered] {
            deliver();
            emitter.jmp(delivered);
        }));
    } else {
        emitter.short_().je(delivered);
        deliver();
    }
    emitter.bind(delivered);
}

void write_wait_for_delivery(Emitter& emitter, unsigned n)
{
    EmittingTimer timer{emitter};
    sum_wait(emitter,
             [&] { wait_for(timer.issue, emitter.context.run.delivered.at(emitter.clock)[n]); });
}

void write_timing(Emitter& emitter, const Instruction& instruction, Position position, u32 effects)
{
    EmittingTimer timer{emitter, position,
                        (effects & (PipelineModel::needs_window | Effects::irregular)) != 0,
                        (effects & Effects::branched) != 0};
    if (emitter.sums_waits()) {
        const Accountant& accountant = emitter.pipeline().accountant();
        if (const u64 rounding = accountant.rounding_of(instruction.cost); rounding != 0) {
            emitter.add(emitter.at(accountant.waits.rounding), rounding);
        }
        if (timer.may_wait) {
            emitter.sub(emitter.at(accountant.waits.for_back_end), pinned::next_issue);
        }
    }
    const HostTicks done = emitter.pipeline().model().time_instruction(timer, instruction, effects);
    if (timer.is_branch) {
        emitter.mov(host::r8, done.reg());
    }
}

void write_branch_timing(Emitter& emitter, const Instruction& branch)
{
    EmittingTimer timer{emitter};
    const HostTicks done(timer.allocator, host::r8);
    emitter.pipeline().model().time_branch(timer, branch, true, done);
}

void write_jump_timing(Emitter& emitter, const Instruction& jump, bool taken)
{
    auto& known = emitter.timing_routines().conditional_jumps;
    Cost cost = jump.cost;
    cost.decoding = {};
    const auto found = std::ranges::find_if(known, [&](const Routines::ConditionalJump& each) {
        return each.cost == cost && each.taken == taken;
    });
    emitter.mov(host::r9d, static_cast<u32>(jump.address.value));
    if (found != known.end()) {
        emitter.call_to(found->code);
        return;
    }
    emitter.call(emitter.out_of_line([&emitter, &known, &jump, cost, taken] {
        known.push_back({cost, taken, emitter.start_routine()});
        write_timing(emitter, jump, -1, jump.effects);
        HitCode::write_direction(emitter, taken, cost.slots);
    }));
}

void write_aftermath(Emitter& emitter, const Instruction& branch)
{
    Pipeline& pipeline = emitter.pipeline();
    emitter.lea(host::rax, host::ptr(pinned::next_issue, -branch.cost.slots));
    emitter.sub(host::rax, emitter.at(pipeline.milestones().issued));
    emitter.add(emitter.at(pipeline.accountant().waits.for_front_end), host::rax);
}

void write_for_baseline(Emitter& emitter, const Instruction& instruction, Position position,
                        u32 effects, const std::function<void()>& write)
{
    if (emitter.context.baseline == nullptr) {
        return;
    }
    BaselinePipeline& baseline = *emitter.context.baseline;
    const Pipeline& observed = emitter.context.pipeline;
    const auto distance = [](const void* from, const void* to) {
        return static_cast<std::int32_t>(reinterpret_cast<u64>(to) - reinterpret_cast<u64>(from));
    };
    const Effects& executed = emitter.context.cpu.effects;
    for (const auto& [bit, access] :
         {std::pair{Effects::loaded, &Effects::load}, {Effects::stored, &Effects::store}}) {
        if ((effects & bit) != 0) {
            emitter.mov(host::rax, emitter.at((executed.*access).linear));
            emitter.mov(emitter.at((baseline.effects().*access).linear), host::rax);
            emitter.mov(host::rax, emitter.at((executed.*access).physical));
            emitter.mov(emitter.at((baseline.effects().*access).physical), host::rax);
        }
    }
    if (timed_effects_of(effects) != 0) {
        emitter.mov(emitter.at(baseline.effects().bits), effects);
    }
    emitter.store_constant(cursor_at(position).cloneAdjusted(distance(
                               observed.clock().cursor, &baseline.addresses()[observed.place()])),
                           instruction.address.value);

    const auto change_clock = [&](Clock clock, std::int32_t bytes) {
        store_clock(emitter);
        emitter.add(pinned::model, bytes);
        emitter.add(pinned::cursor, bytes);
        emitter.clock = clock;
        load_clock(emitter);
    };
    change_clock(baseline_clock, distance(&observed, &baseline.pipeline()));
    write();
    change_clock(observed_clock, distance(&baseline.pipeline(), &observed));
}

void load_clock(Emitter& emitter)
{
    if (!emitter.context.timing.flat) {
        const PipelineClock& clock = emitter.pipeline().clock();
        emitter.mov(pinned::last_retire, emitter.at(clock.last_retire));
        emitter.mov(pinned::next_issue, emitter.at(clock.next_issue));
    }
}

void store_clock(Emitter& emitter)
{
    if (!emitter.context.timing.flat) {
        const PipelineClock& clock = emitter.pipeline().clock();
        emitter.mov(emitter.at(clock.last_retire), pinned::last_retire);
        emitter.mov(emitter.at(clock.next_issue), pinned::next_issue);
    }
}

}  // namespace tracesim::x86
