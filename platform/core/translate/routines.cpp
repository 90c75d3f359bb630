// The host code that all blocks share.

#include "platform/core/translate/block_code.hpp"
#include "platform/core/translate/exit_code.hpp"
#include "platform/core/translate/flag_code.hpp"
#include "platform/core/translate/hit_code.hpp"
#include "platform/core/translate/tally_code.hpp"
#include "platform/core/translate/timing_code.hpp"

namespace tracesim::x86 {

namespace {

void write_entry(Emitter& out)
{
    constexpr std::array saved{pinned::registers,  pinned::model,  pinned::last_retire,
                               pinned::next_issue, pinned::cursor, pinned::run};
    static_assert(saved.size() % 2 == 0, "blocks must find the stack aligned for a call");
    const TranslationContext& context = out.context;
    for (const host::Gp& name : saved) {
        out.push(name);
    }
    out.mov(pinned::registers, out.registers_base());
    out.mov(pinned::model, &context.pipeline.model());
    out.mov(pinned::run, &context.run);
    out.mov(pinned::cursor, out.at(context.run.cursor));
    load_clock(out);
    out.call(host::rdi);
    store_clock(out);
    out.mov(out.at(context.run.cursor), pinned::cursor);
    std::for_each(saved.rbegin(), saved.rend(), [&](const host::Gp& name) { out.pop(name); });
    out.ret();
}

/// After Progress::ended it leaves translated code, past the block that called it.
const void* write_helper_call(Emitter& out, auto function)
{
    const void* const start = out.start_routine();
    const TranslatedRun& run = out.context.run;
    const asmjit::Label ended = out.newLabel();
    store_clock(out);
    out.load_address(host::rdi, &out.context.cpu.environment);
    out.push(host::rsi);
    out.call_to(function);
    out.pop(host::rsi);
    load_clock(out);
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

void write_routines(Emitter& emitter, const Helpers& helpers, Routines& routines)
{
    routines.enter = reinterpret_cast<decltype(routines.enter)>(const_cast<void*>(emitter.here()));
    write_entry(emitter);
    routines.interpret = write_helper_call(emitter, helpers.interpret);
    routines.check = write_helper_call(emitter, helpers.check);
    routines.find_block = emitter.start_routine();
    ExitCode::write_routine(emitter);
    routines.list_branch = emitter.start_routine();
    TallyCode::write_routine(emitter);
    FlagCode::write_routines(emitter, routines);
    HitCode::write_routines(emitter);
    if (emitter.context.baseline != nullptr) {
        emitter.clock = baseline_clock;
        HitCode::write_routines(emitter);
    }
}

}  // namespace tracesim::x86
