#include "platform/core/translate/translation_cache.hpp"

#include "platform/core/translate/code_buffer.hpp"

namespace tracesim::x86 {

TranslationCache::TranslationCache(Cpu& cpu, BlockCache& blocks, Pipeline& pipeline,
                                   TallyBuilder& tally, const TimingConfig& timing)
    : context_{cpu, blocks, pipeline, tally, timing, run_}
{
}

TranslationCache::~TranslationCache() = default;

void TranslationCache::flush()
{
    context_.blocks.drop_translations();
    buffer_.reset();
}

void TranslationCache::watch()
{
    const TallyBuilder& tally = context_.tally;
    const model::EventSet events =
        tally.counted() &
        (counted_in_line | model::EventSet{model::Event::loads});  // See Pipeline::count.
    run_.watched_effects = event_mask_of(tally.counted() - counted_in_line) |
                           ((events & lost_slot_events).empty() ? 0 : u32{Effects::mispredicted});
    TranslationContext::Watched& watched = context_.watched;
    if (!(events - watched.events).empty() || (run_.watched_effects & ~watched.effects) != 0 ||
        (tally.lists_branches() && !watched.lists_branches)) {
        watched = {watched.events | events, watched.effects | run_.watched_effects,
                   watched.lists_branches || tally.lists_branches()};
        flush();
    }
}

bool TranslationCache::translate(Block& block, const Helpers& helpers)
{
    if (!buffer_) {
        buffer_ = std::make_unique<CodeBuffer>(context_, helpers);
    }
    if (!buffer_->is_usable()) {
        return false;
    }
    const HostCode code = buffer_->add(block);
    if (code == nullptr) {
        flush();
        block.runs_until_hot = 1;
        return false;
    }
    context_.blocks.set_translation(block, code);
    return true;
}

Pipeline::Cursor TranslationCache::cursor_after(u64 steps) const
{
    const Pipeline& pipeline = context_.pipeline;
    return context_.timing.flat ? pipeline.cursor_after<true>(steps)
                                : pipeline.cursor_after<false>(steps);
}

void TranslationCache::number_from(u64 instructions_retired, Ring traced_ring)
{
    run_.traced_ring = traced_ring;
    const Pipeline& pipeline = context_.pipeline;
    run_.first_instruction = instructions_retired - 1 - cursor_after(0) / sizeof(Ticks);
    run_.first_cycle =
        pipeline.now().value -
        (context_.timing.flat ? instructions_retired - 1 : pipeline.ticks() / ticks_per_cycle);
}

const TranslatedRun& TranslationCache::run(const Block& block, u64 steps, Ticks ticks)
{
    context_.blocks.take_dropped_code([&](HostCode code) { buffer_->unlink(code); });
    run_.limit = ticks;
    run_.cursor = cursor_after(0);
    run_.last_cursor = cursor_after(steps);
    run_.context = context_.blocks.context();
    run_.ring = static_cast<u64>(context_.cpu.mmu.ring());
    run_.instruction = nullptr;
    run_.has_ended = false;
    buffer_->routines().enter(block.code);
    unload_guest_mxcsr();
    run_.flags.materialise(context_.cpu.registers.flags);
    if (u8* const jump = std::exchange(run_.unlinked_jump, nullptr)) {
        const Block* const target = context_.blocks.find_recent(context_.cpu.registers.rip);
        if (target != nullptr && target->code != &no_host_code && !target->next_frame &&
            share_a_page(target->first->line, run_.unlinked_line)) {
            buffer_->link(jump, target->code);
        }
    }
    return run_;
}

}  // namespace tracesim::x86
