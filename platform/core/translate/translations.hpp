#pragma once

#include "platform/core/decode/block_cache.hpp"
#include "platform/core/state/cpu.hpp"
#include "platform/core/translate/translated_run.hpp"

#include <memory>

namespace tracesim::x86 {

/// What translated code works on. It has their addresses built in.
struct Machine {
    Engine& engine;
    Cpu& cpu;
    BlockCache& blocks;
    Pipeline& pipeline;
    const TimingConfig& timing;
    TranslatedRun& run;
};

/// Host code for the hot blocks. It does exactly what the interpreter would, and leaves to that
/// whatever is rare: it returns before an instruction that misses the soft TLB or may fault.
///
/// The space for it is bounded: when that is full, every block has to get hot again.
class Translations {
public:
    Translations(Engine& engine, Cpu& cpu, BlockCache& blocks, Pipeline& pipeline,
                 const TimingConfig& timing);
    ~Translations();

    /// Counts a run of the block that was just found, and returns whether it has a translation.
    /// None has where the host refuses executable memory.
    bool is_ready(Block& block, CallsToEngine (*calls)())
    {
        return block.code != &no_host_code ||
               (--block.runs_until_hot == 0 && translate(block, calls()));
    }

    /// Runs from that block on, for at most so many steps. An instruction that retires at `ticks`
    /// or later, or has one of `effects`, goes to CallsToEngine::check, and so may others.
    const TranslatedRun& run(const Block& block, u64 steps, Ticks ticks, u32 effects);

    /// After a change of the timing model.
    void forget();

private:
    class Space;

    bool translate(Block& block, const CallsToEngine& calls);

    TranslatedRun run_;
    Machine machine_;
    std::unique_ptr<Space> space_;
};

}  // namespace tracesim::x86
