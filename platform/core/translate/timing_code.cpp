#include "platform/core/translate/timing_code.hpp"

namespace tracesim::x86 {

namespace {

/// When the instruction starts, and then when it is done.
constexpr host::Gpq time = host::rax;

}  // namespace

TimingCode::TimingCode(Emitter& emitter, const Instruction& instruction, unsigned position,
                       u32 effects)
    : out_(emitter), pipeline_(emitter.machine.pipeline), instruction_(instruction),
      cost_(instruction.cost), position_(position), effects_(effects)
{
}

// From here, one byte of displacement reaches the general and the vector registers.
const Ticks* TimingCode::ready_base(const Pipeline& pipeline)
{
    return &pipeline.ready_[dependency::first_vector];
}

void TimingCode::load_state(Emitter& emitter)
{
    const Pipeline& pipeline = emitter.machine.pipeline;
    if (!emitter.machine.timing.flat) {
        emitter.mov(kept::now, emitter.at(pipeline.now_));
        emitter.mov(kept::next_issue, emitter.at(pipeline.next_issue_));
    }
}

void TimingCode::store_state(Emitter& emitter)
{
    const Pipeline& pipeline = emitter.machine.pipeline;
    if (!emitter.machine.timing.flat) {
        emitter.mov(emitter.at(pipeline.now_), kept::now);
        emitter.mov(emitter.at(pipeline.next_issue_), kept::next_issue);
    }
}

void TimingCode::write()
{
    if (out_.machine.timing.flat) {
        return;
    }
    const auto slot = [](i64 position) {
        return host::qword_ptr(kept::cursor, static_cast<std::int32_t>(position * sizeof(Ticks)));
    };
    if ((effects_ & Effects::new_line) != 0) {
        fetch();
    }
    if ((effects_ & Pipeline::needs_window) != 0) {
        out_.raise_to(kept::next_issue, slot(static_cast<i64>(position_ - pipeline_.window_)));
    }
    start_of_execution();
    add(time, cost_.latency);
    const bool stores = (effects_ & Effects::stored) != 0;
    if (stores) {
        out_.mov(host::rdx, time);
        raise_to_ready(host::rdx, cost_.address_inputs);
    }
    for (const u8 output : cost_.outputs) {
        if (output != dependency::never_read) {
            out_.mov(out_.at(pipeline_.ready_[output]), time);
        }
    }
    if (stores) {
        call_pipeline(&store);
    }
    add(kept::now, cost_.slots);
    out_.raise_to(kept::now, time);
    out_.mov(slot(position_), kept::now);
    if ((effects_ & Effects::branched) != 0) {
        out_.mov(host::r8, time);
    } else {
        add(kept::next_issue, cost_.slots);
    }
}

void TimingCode::write_outcome(bool taken)
{
    if (out_.machine.timing.flat) {
        return;
    }
    if (instruction_.branch == model::BranchKind::direct_jump) {
        take(pipeline_.taken_branches_, ticks_per_cycle);
        add(kept::next_issue, cost_.slots);
        out_.raise_to(kept::next_issue, host::rcx);
        return;
    }
    out_.point(host::rdi, &pipeline_);
    out_.mov(host::rsi, kept::next_issue);
    const host::Mem target = out_.at(out_.machine.cpu.registers.rip);
    const auto resolve = [&](Resolver* resolver, const auto& address) {
        out_.mov(host::edx, cost_.slots);
        out_.mov(host::rcx, address);
        out_.call_to(resolver);
    };
    switch (instruction_.branch) {
    case model::BranchKind::conditional:
        resolve(taken ? &resolve_direction<true> : &resolve_direction<false>,
                instruction_.address.value);
        break;
    case model::BranchKind::direct_call:
        resolve(&resolve_call, instruction_.next_address().value);
        break;
    case model::BranchKind::near_return:
        resolve(&resolve_return, target);
        break;
    default:
        out_.mov(host::rdx, &instruction_);
        out_.mov(host::rcx, target);
        out_.call_to(&resolve_target);
    }
    out_.mov(kept::next_issue, host::rax);
}

void TimingCode::fetch()
{
    Emitter& out = out_;
    const u32 line = instruction_.line;
    const asmjit::Label fetched = out.newLabel();
    out.mov(host::esi, line);
    out.cmp(host::rsi, out.at(pipeline_.memory_.l1_code_.guess(line)));
    out.jne(out.aside([&out, fetched] {
        out.point(host::rdi, &out.machine.pipeline);
        out.call_to(&look_up_code);
        out.add(kept::next_issue, host::rax);
        out.jmp(fetched);
    }));
    out.bind(fetched);
}

void TimingCode::start_of_execution()
{
    if ((effects_ & Effects::loaded) != 0) {
        // Nothing that the call gives is earlier than the issue time.
        out_.mov(host::rdx, out_.at(pipeline_.ready_[cost_.address_inputs[0]]));
        raise_to_ready(host::rdx, std::span(cost_.address_inputs).subspan(1));
        call_pipeline(&load);
    } else {
        out_.mov(time, kept::next_issue);
    }
    const bool is_demanding = (effects_ & Effects::demanding) != 0;
    raise_to_ready(time, std::span(cost_.inputs).first(is_demanding ? 3 : 2));
    if (!is_demanding) {
        return;
    }
    const auto wait_for = [&](Ticks& free, Ticks occupancy) {
        take(free, occupancy);
        out_.raise_to(time, host::rcx);
    };
    wait_for(pipeline_.ports_[static_cast<u8>(cost_.ports)], cost_.occupancy);
    if (const Ticks work = cost_.shared_micro_ops * ticks_per_cycle; work != 0) {
        wait_for(pipeline_.shared_ports015_, work / 3);
        if (cost_.ports <= Ports::ports01) {
            wait_for(pipeline_.shared_ports01_, work / 2);
        }
    }
}

/// Pipeline::take, with the start in RCX.
void TimingCode::take(Ticks& free, Ticks occupancy)
{
    out_.mov(host::rcx, out_.at(free));
    out_.raise_to(host::rcx, kept::next_issue);
    out_.lea(host::rdx, host::ptr(host::rcx, static_cast<std::int32_t>(occupancy)));
    out_.mov(out_.at(free), host::rdx);
}

void TimingCode::raise_to_ready(const host::Gp& target, std::span<const u8> dependencies)
{
    for (const u8 input : dependencies) {
        if (input != dependency::always_ready) {
            out_.raise_to(target, out_.at(pipeline_.ready_[input]));
        }
    }
}

/// The last argument is in RDX already.
void TimingCode::call_pipeline(Ticks (*function)(Pipeline&, Ticks, Ticks))
{
    out_.point(host::rdi, &pipeline_);
    out_.mov(host::rsi, kept::next_issue);
    out_.call_to(function);
}

void TimingCode::add(const host::Gp& target, Ticks ticks)
{
    if (ticks != 0) {
        out_.add(target, ticks);
    }
}

Ticks TimingCode::load(Pipeline& pipeline, Ticks issue, Ticks address)
{
    return pipeline.load(issue, address);
}

Ticks TimingCode::store(Pipeline& pipeline, Ticks issue, Ticks operands)
{
    return pipeline.store(issue, operands);
}

Ticks TimingCode::look_up_code(Pipeline& pipeline, u64 line)
{
    return pipeline.memory_.look_up_code(line);
}

template <bool taken>
Ticks TimingCode::resolve_direction(Pipeline& pipeline, Ticks issue, Ticks slots, u64 address,
                                    Ticks done)
{
    return pipeline.predictor_.confirm_direction({address}, taken)
               ? pipeline.issue_after_branch(true, taken, issue, issue + slots, done)
               : learn_direction<taken>(pipeline, issue, slots, address, done);
}

template <bool taken>
Ticks TimingCode::learn_direction(Pipeline& pipeline, Ticks issue, Ticks slots, u64 address,
                                  Ticks done)
{
    const bool foreseen = pipeline.predictor_.learn_direction({address}, taken);
    return pipeline.issue_after_branch(foreseen, taken, issue, issue + slots, done);
}

Ticks TimingCode::resolve_call(Pipeline& pipeline, Ticks issue, Ticks slots, u64 address,
                               Ticks done)
{
    pipeline.predictor_.note_call({address});
    return pipeline.issue_after_branch(true, true, issue, issue + slots, done);
}

Ticks TimingCode::resolve_return(Pipeline& pipeline, Ticks issue, Ticks slots, u64 address,
                                 Ticks done)
{
    const bool foreseen = pipeline.predictor_.predict_return({address});
    return pipeline.issue_after_branch(foreseen, true, issue, issue + slots, done);
}

Ticks TimingCode::resolve_target(Pipeline& pipeline, Ticks issue, const Instruction& branch,
                                 u64 target, Ticks done)
{
    const bool foreseen = pipeline.predictor_.predict(branch, true, {target});
    return pipeline.issue_after_branch(foreseen, true, issue, issue + branch.cost.slots, done);
}

}  // namespace tracesim::x86
