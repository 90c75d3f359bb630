#include "platform/core/translate/translations.hpp"

#include "platform/core/translate/block_code.hpp"

#include <sys/mman.h>

namespace tracesim::x86 {

/// Executable memory, which starts with the routines that all blocks share.
class Translations::Space {
public:
    Space(const Machine& machine, const CallsToEngine& calls)
        : machine_(machine),
          start_(static_cast<u8*>(mmap(near_our_code(), size, PROT_READ | PROT_WRITE | PROT_EXEC,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)))
    {
        if (is_usable()) {
            madvise(start_, size, MADV_HUGEPAGE);
            add([&](Emitter& emitter) { write_routines(emitter, calls, routines_); });
        }
    }

    Space(const Space&) = delete;

    ~Space()
    {
        if (is_usable()) {
            munmap(start_, size);
        }
    }

    bool is_usable() const { return start_ != MAP_FAILED; }
    const Routines& routines() const { return routines_; }

    /// Null if there is no room for it.
    HostCode add(const auto& write)
    {
        u8* const place = start_ + used_;
        Emitter emitter(machine_, routines_, place);
        write(emitter);
        const std::span<const u8> bytes = emitter.finish();
        if (bytes.size() > size - used_) {
            return nullptr;
        }
        std::ranges::copy(bytes, place);
        used_ += (bytes.size() + alignment - 1) / alignment * alignment;
        return reinterpret_cast<HostCode>(place);
    }

private:
    static constexpr u64 size = 64 << 20;
    static constexpr u64 alignment = 32;

    /// From there, calls to the simulator's functions are direct. It is only a wish.
    static void* near_our_code()
    {
        return reinterpret_cast<void*>((reinterpret_cast<u64>(&no_host_code) / size - 4) * size);
    }

    const Machine& machine_;
    u8* start_;
    u64 used_ = 0;
    Routines routines_;
};

Translations::Translations(Engine& engine, Cpu& cpu, BlockCache& blocks, Pipeline& pipeline,
                           const TimingConfig& timing)
    : machine_{engine, cpu, blocks, pipeline, timing, run_}
{
}

Translations::~Translations() = default;

void Translations::forget()
{
    machine_.blocks.forget_translations();
    space_.reset();
}

bool Translations::translate(Block& block, const CallsToEngine& calls)
{
    if (!space_) {
        space_ = std::make_unique<Space>(machine_, calls);
    }
    if (!space_->is_usable()) {
        return false;
    }
    const HostCode code = space_->add([&](Emitter& emitter) { write_block(emitter, block); });
    if (code == nullptr) {
        forget();
        block.runs_until_hot = 1;
        return false;
    }
    machine_.blocks.set_translation(block, code);
    return true;
}

const TranslatedRun& Translations::run(const Block& block, u64 steps, Ticks ticks, u32 effects)
{
    constexpr u32 of_accesses = Effects::loaded | Effects::stored | Effects::missed;
    constexpr u32 of_branches = of_accesses | Effects::branched | Effects::mispredicted;
    run_.limits = {.plain = ticks,
                   .accessing = (effects & of_accesses) != 0 ? 0 : ticks,
                   .branching = (effects & of_branches) != 0 ? 0 : ticks};
    run_.last_cursor = machine_.pipeline.cursor_after(steps);
    run_.context = machine_.blocks.context();
    run_.ring = static_cast<u64>(machine_.cpu.mmu.ring());
    run_.instruction = nullptr;
    run_.has_ended = false;
    space_->routines().enter(block.code);
    run_.flags.settle(machine_.cpu.registers.flags);
    return run_;
}

}  // namespace tracesim::x86
