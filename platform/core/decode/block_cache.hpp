#pragma once

#include "platform/core/decode/instruction.hpp"
#include "platform/core/memory/mmu.hpp"
#include "platform/core/retired_stream.hpp"
#include "platform/core/state/decode_mode.hpp"
#include "platform/core/state/effects.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <memory>
#include <set>
#include <vector>

namespace tracesim::x86 {

/// Thrown in place of finding a block at a breakpoint.
struct BreakpointReached {};

/// A block's translation. Only translated code can call one.
using HostCode = void (*)();

/// Stands for the translation of a block that has none. It returns at once.
void no_host_code();

/// A run of instructions up to a branch or the end of a page. The last has Effects::ends_block.
struct Block {
    const Instruction* first = nullptr;
    const std::byte* bytes = nullptr;  ///< What they were decoded from.
    u64 origin = 0;                    ///< The frame and the mode.
    /// A lone instruction that crosses into the next page holds only while that is this frame.
    std::optional<PhysicalAddress> next_frame;
    HostCode code = &no_host_code;
    u64 runs_until_hot = ~u64{0};  ///< After so many it is worth translating.
};

/// Decoded code. Blocks are keyed by physical address, so they outlive a change of
/// address space, by linear address, so that RIP-relative operands are constants, and by mode.
///
/// The cache is bounded: when it is full it starts afresh.
class BlockCache final : public CodeKeeper {
public:
    /// A write that drops code sets Effects::attention, since that code may be running.
    BlockCache(Mmu& mmu, Effects& effects, const DecodeMode& mode, const TimingConfig& timing);
    ~BlockCache() override;

    static constexpr unsigned shortcut_bits = 14;

    /// Spares the MMU and the search for a block that was found lately.
    struct Shortcut {
        LinearAddress address;
        u64 context = 0;
        Block* block = nullptr;
        HostCode code = &no_host_code;  ///< The block's.
    };

    /// The block at this address. Throws the Fault of fetching it.
    Block& find(LinearAddress address)
    {
        const Shortcut& shortcut = shortcut_for(address);
        if (shortcut.address == address && shortcut.context == context()) [[likely]] {
            return *shortcut.block;
        }
        return translate_and_find(address);
    }

    /// Before anything was found. From then on `find` gives whatever the supplier has next.
    void replace_by(InstructionSupplier& supplier) { supplier_ = &supplier; }

    /// Stays the same for as long as every instruction found so far is the one at its address.
    std::pair<u64, u64> version() const { return {context(), drops_}; }

    /// A shortcut holds while this is what it was.
    u64 context() const
    {
        return mappings_ << 16 | u64{mode_.bits} << 8 | static_cast<u64>(mmu_.ring());
    }

    Shortcut& shortcut_for(LinearAddress address)
    {
        return shortcuts_[(address.value ^ address.value >> shortcut_bits) % shortcuts_.size()];
    }

    /// For the block that was just found.
    void set_translation(Block& block, HostCode code);
    void forget_translations();

    void set_breakpoints(std::set<LinearAddress> addresses);
    bool has_breakpoint_at(LinearAddress address) const { return breakpoints_.contains(address); }
    /// Lets the next `find` pass.
    void pass_breakpoint() { passes_breakpoint_ = true; }

    bool overwrite(PhysicalAddress address, u64 size) override;
    void remap() override;

private:
    struct Index;

    /// The frame and the mode in which code was decoded.
    u64 origin_of(const Frame& frame) const { return frame.address.value | mode_.bits; }

    Block& translate_and_find(LinearAddress address);
    Block& build(LinearAddress address, const Frame& frame);
    Block& build_across_pages(LinearAddress address, const Frame& frame);
    Block& add_block(std::size_t first, const Frame& frame, std::span<const std::byte> bytes);
    u64 runs_until_hot(LinearAddress address) const;
    void append(Instruction instruction, PhysicalAddress last_byte, bool first);
    void start_afresh();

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
    /// How often code was rewritten after it had been translated, by a hash of its address.
    std::array<u8, 4093> wasted_translations_{};
    std::unique_ptr<Index> index_;
    std::array<Shortcut, 1U << shortcut_bits> shortcuts_{};
};

}  // namespace tracesim::x86
