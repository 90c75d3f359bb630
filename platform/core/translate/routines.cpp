// The host code that all blocks share.

#include "platform/core/translate/block_code.hpp"
#include "platform/core/translate/memory_code.hpp"
#include "platform/core/translate/timing_code.hpp"

namespace tracesim::x86 {

namespace {

void write_entry(Emitter& out)
{
    constexpr std::array saved{kept::registers,  kept::ready,  kept::now,
                               kept::next_issue, kept::cursor, kept::run};
    // Blocks find the stack aligned for a call, and a spare word above their return address.
    constexpr u64 spare = 2 * sizeof(u64);
    const Machine& machine = out.machine;
    for (const host::Gp& name : saved) {
        out.push(name);
    }
    out.sub(host::rsp, spare);
    out.mov(kept::registers, &machine.cpu.registers);
    out.mov(kept::ready, TimingCode::ready_base(machine.pipeline));
    out.mov(kept::run, &machine.run);
    out.mov(kept::cursor, out.at(&TimingCode::cursor_of(machine.pipeline), sizeof(u64)));
    out.xor_(kept::now, kept::now);
    TimingCode::load_state(out);
    out.call(host::rdi);
    TimingCode::store_state(out);
    out.mov(out.at(&machine.run.cursor, sizeof(u64)), kept::cursor);
    out.add(host::rsp, spare);
    std::for_each(saved.rbegin(), saved.rend(), [&](const host::Gp& name) { out.pop(name); });
    out.ret();
}

/// After Progress::ended it leaves translated code, past the block that called it.
const void* write_call_to_engine(Emitter& out, auto function)
{
    out.align(asmjit::AlignMode::kCode, cache_line_size);
    const void* const start = out.here();
    const TranslatedRun& run = out.machine.run;
    const asmjit::Label ended = out.newLabel();
    TimingCode::store_state(out);
    out.point(host::rdi, &out.machine.engine);
    out.push(host::rsi);
    out.call_to(function);
    out.pop(host::rsi);
    TimingCode::load_state(out);
    out.test(host::eax, host::eax);
    out.js(ended);
    out.ret();
    out.bind(ended);
    out.mov(out.at(&run.instruction, sizeof(u64)), host::rsi);
    out.mov(out.at(run.has_ended), 1);
    out.pop(host::rax);
    out.ret();
    return start;
}

}  // namespace

void write_routines(Emitter& emitter, const CallsToEngine& calls, Routines& routines)
{
    routines.enter = reinterpret_cast<decltype(routines.enter)>(const_cast<void*>(emitter.here()));
    write_entry(emitter);
    routines.interpret = write_call_to_engine(emitter, calls.interpret);
    routines.check = write_call_to_engine(emitter, calls.check);
    routines.check_branch = write_call_to_engine(emitter, calls.check_branch);
    MemoryCode::write_routines(emitter, routines);
}

}  // namespace tracesim::x86
