#pragma once

#include "platform/core/decode/block_cache.hpp"
#include "platform/core/timing/baseline_pipeline.hpp"
#include "platform/core/timing/tally_builder.hpp"
#include "platform/core/translate/translated_run.hpp"

#include <xmmintrin.h>

#include <memory>

namespace tracesim::x86 {

/// The objects that translated code works on. Their addresses are built into the code.
struct TranslationContext {
    Cpu& cpu;
    BlockCache& blocks;
    Pipeline& pipeline;
    TallyBuilder& tally;
    const TimingConfig& timing;
    TranslatedRun& run;
    BaselinePipeline* baseline = nullptr;  ///< It lies near `pipeline`.

    /// All that a tally has asked for so far. It never shrinks, since a guest that multiplexes its
    /// counters would otherwise flush the translations each time.
    struct Watched {
        model::EventSet events;
        u32 effects = 0;  ///< What TranslatedRun::watched_effects may have.
        bool lists_branches = false;
    } watched;

    bool counts_static_events() const { return !(watched.events & static_event_set).empty(); }
    bool sums_waits() const { return !(watched.events & lost_slot_events).empty() && !timing.flat; }
};

class CodeBuffer;

/// Host code for the hot blocks. It does exactly what the interpreter would do, and leaves the rare
/// cases to the interpreter: it exits before an instruction that misses the soft TLB or may fault.
///
/// When the cache is full it is flushed, and every block has to become hot again.
class TranslationCache {
public:
    TranslationCache(Cpu& cpu, BlockCache& blocks, Pipeline& pipeline, TallyBuilder& tally,
                     const TimingConfig& timing);
    ~TranslationCache();

    /// Counts a run of the block that was just found, translates the block if it has become hot,
    /// and returns whether it has a translation. None has if the host refuses executable memory.
    bool is_ready(Block& block, Helpers (*helpers)())
    {
        return block.code != &no_host_code ||
               (--block.runs_until_hot == 0 && translate(block, helpers()));
    }

    /// Call this when the tally has been started, so that the translations count what it asks for.
    void watch();

    /// Runs from that block on, for at most `steps`. Helpers::check is called for each instruction
    /// that retires at `ticks` or later, and for each that matters to the tally by more than its
    /// `counted_in_line` events.
    const TranslatedRun& run(const Block& block, u64 steps, Ticks ticks);

    /// Call this before `run`, and during it whenever the engine has timed an instruction.
    void number_from(u64 instructions_retired, Ring traced_ring);

    /// During `run`, lowers its `ticks`.
    void shorten_run(Ticks ticks) { run_.limit = std::min(run_.limit, ticks); }

    /// The front end forgets that it has delivered `next`, and those behind it.
    void take_back(const Instruction* next)
    {
        context_.pipeline.model().front_end().take_back(next, run_.delivered[observed_clock]);
        if (context_.baseline != nullptr) {
            context_.baseline->pipeline().model().front_end().take_back(
                next, run_.delivered[baseline_clock]);
        }
    }

    /// During `run`, call this before any code that may use floating point.
    void unload_guest_mxcsr()
    {
        if (run_.has_guest_mxcsr) {
            run_.has_guest_mxcsr = false;
            context_.cpu.registers.floats.mxcsr = _mm_getcsr();
            _mm_setcsr(mxcsr_bits::initial);
        }
    }

    void add_baseline(BaselinePipeline& baseline)
    {
        context_.baseline = &baseline;
        flush();
    }

    /// Drops all translations, as a change of the timing model requires.
    void flush();

    bool counts_static_events() const { return context_.counts_static_events(); }

private:
    Pipeline::Cursor cursor_after(u64 steps) const;
    bool translate(Block& block, const Helpers& helpers);

    TranslatedRun run_;
    TranslationContext context_;
    std::unique_ptr<CodeBuffer> buffer_;
};

}  // namespace tracesim::x86
