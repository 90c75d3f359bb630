#pragma once

#include "platform/core/instruction/instruction.hpp"
#include "platform/core/instruction/retired_stream.hpp"
#include "platform/core/memory/mmu.hpp"
#include "platform/core/state/decode_mode.hpp"
#include "platform/core/state/effects.hpp"
#include "platform/core/timing/static_events.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <vector>

namespace tracesim::x86 {

/// BlockCache::find throws this for an address that has a breakpoint.
struct BreakpointReached {};

/// A block's translation. Only translated code can call one.
using HostCode = void (*)();

/// The placeholder for a block that has no translation. It returns at once.
void no_host_code();

/// A run of instructions up to a branch, the end of a page or a limit. The last has
/// Effects::ends_block.
struct Block {
    const Instruction* first = nullptr;
    const std::byte* bytes = nullptr;  ///< What they were decoded from.
    u64 origin = 0;                    ///< Its page frame and its DecodeMode.
    /// For a single instruction that crosses into the next page: the frame that page must map to.
    std::optional<PhysicalAddress> next_frame;
    HostCode code = &no_host_code;
    u64 runs_until_hot = ~u64{0};  ///< At zero the block is worth translating.
    StaticCounts static_counts{};
};

/// Decoded code. Blocks are keyed by physical address, so that they outlive a change of address
/// space; by linear address, so that RIP-relative operands are constants; and by mode. When the
/// cache is full it is flushed.
class BlockCache final : public CodeCache {
public:
    /// A write that drops code sets Effects::attention, since that code may be running.
    BlockCache(Mmu& mmu, Effects& effects, const DecodeMode& mode, const TimingConfig& timing);
    ~BlockCache() override;

    static constexpr unsigned jump_cache_bits = 14;

    /// The jump cache finds a recent block by its linear address, without the MMU or the index.
    struct JumpCacheEntry {
        LinearAddress address;
        u64 context = 0;
        Block* block = nullptr;
        HostCode code = &no_host_code;  ///< A copy of Block::code.
    };

    /// Returns the block at this address, or throws the Fault of fetching it.
    Block& find(LinearAddress address)
    {
        Block* const recent = find_recent(address);
        return recent != nullptr ? *recent : find_slow(address);
    }

    /// Returns null unless the jump cache has it.
    Block* find_recent(LinearAddress address)
    {
        const JumpCacheEntry& cached = jump_cache_entry(address);
        return cached.address == address && cached.context == context() ? cached.block : nullptr;
    }

    /// Makes `find` return the supplier's next instruction. Call it before the first `find`.
    void set_supplier(InstructionSupplier& supplier) { supplier_ = &supplier; }

    /// While this is unchanged, every instruction found so far is still the one at its address.
    std::pair<u64, u64> version() const { return {context(), drops_}; }

    /// An entry of the jump cache is valid only while this keeps its value.
    u64 context() const
    {
        return mappings_ << 16 | u64{mode_.bits} << 8 | static_cast<u64>(mmu_.ring());
    }

    JumpCacheEntry& jump_cache_entry(LinearAddress address)
    {
        return jump_cache_[(address.value ^ address.value >> jump_cache_bits) % jump_cache_.size()];
    }

    /// `block` must be the one that was just found.
    void set_translation(Block& block, HostCode code);
    void drop_translations();

    /// Visits the translations whose blocks have been overwritten since the last call.
    void take_dropped_code(auto visit)
    {
        std::ranges::for_each(dropped_code_, visit);
        dropped_code_.clear();
    }

    void set_breakpoints(std::set<LinearAddress> addresses);
    bool has_breakpoint_at(LinearAddress address) const { return breakpoints_.contains(address); }
    /// Makes the next `find` ignore its breakpoint.
    void pass_breakpoint() { passes_breakpoint_ = true; }

    bool invalidate_range(PhysicalAddress address, u64 size) override;
    void mappings_changed() override;

private:
    struct Index;

    /// The frame and the mode in which code was decoded.
    u64 origin_of(const Frame& frame) const { return frame.address.value | mode_.bits; }

    Block& find_slow(LinearAddress address);
    Block& build(LinearAddress address, const Frame& frame);
    Block& build_across_pages(LinearAddress address, const Frame& frame);
    Block& add_block(std::size_t first, const Frame& frame, std::span<const std::byte> bytes);
    u64 runs_until_hot(LinearAddress address) const;
    void append(Instruction instruction, PhysicalAddress last_byte, bool first);
    void flush();

    Mmu& mmu_;
    Effects& effects_;
    const DecodeMode& mode_;
    const TimingConfig& timing_;
    InstructionSupplier* supplier_ = nullptr;
    std::set<LinearAddress> breakpoints_;
    bool passes_breakpoint_ = false;
    u64 mappings_ = 1;  ///< Goes up when a page that code was fetched from may have moved.
    u64 drops_ = 0;
    // These three are never reallocated.
    std::vector<Instruction> instructions_;
    std::vector<std::byte> bytes_;
    std::vector<Block> blocks_;
    Block supplied_;
    std::vector<HostCode> dropped_code_;
    /// How often code was rewritten after it had been translated, by a hash of its address.
    std::array<u8, 4093> wasted_translations_{};
    std::unique_ptr<Index> index_;
    std::array<JumpCacheEntry, 1U << jump_cache_bits> jump_cache_{};
};

}  // namespace tracesim::x86
