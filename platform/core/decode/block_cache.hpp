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

/// Decoded code. A block is a run of instructions up to a branch or the end of a page; its last
/// one has Effects::ends_block. Blocks are keyed by physical address, so they outlive a change of
/// address space, by linear address, so that RIP-relative operands are constants, and by mode.
///
/// The cache is bounded: when it is full it starts afresh.
class BlockCache final : public CodeKeeper {
public:
    /// A write that drops code sets Effects::attention, since that code may be running.
    BlockCache(Mmu& mmu, Effects& effects, const DecodeMode& mode, const TimingConfig& timing);
    ~BlockCache() override;

    /// The first instruction of the block at this address. Throws the Fault of fetching it.
    const Instruction* find(LinearAddress address)
    {
        const Shortcut& shortcut = shortcut_for(address);
        if (shortcut.address == address && shortcut.context == context()) [[likely]] {
            return shortcut.first;
        }
        return translate_and_find(address);
    }

    /// Before anything was found. From then on `find` gives whatever the supplier has next.
    void replace_by(InstructionSupplier& supplier) { supplier_ = &supplier; }

    /// Stays the same for as long as every instruction found so far is the one at its address.
    std::pair<u64, u64> version() const { return {context(), drops_}; }

    void set_breakpoints(std::set<LinearAddress> addresses);
    bool has_breakpoint_at(LinearAddress address) const { return breakpoints_.contains(address); }
    /// Lets the next `find` pass.
    void pass_breakpoint() { passes_breakpoint_ = true; }

    bool overwrite(PhysicalAddress address, u64 size) override;
    void remap() override;

private:
    struct Block;
    struct Index;

    /// Spares the translation and the search for a block that was found lately.
    struct Shortcut {
        LinearAddress address;
        u64 context = 0;
        const Instruction* first = nullptr;
        u64 origin = no_origin;  ///< Lets it be renewed cheaply in another context.
    };

    static constexpr u64 no_origin = ~u64{0};

    u64 context() const
    {
        return mappings_ << 16 | u64{mode_.bits} << 8 | static_cast<u64>(mmu_.ring());
    }

    /// The frame and the mode in which code was decoded.
    u64 origin_of(const Frame& frame) const { return frame.address.value | mode_.bits; }

    Shortcut& shortcut_for(LinearAddress address)
    {
        return shortcuts_[(address.value ^ address.value >> 13) % shortcuts_.size()];
    }

    const Instruction* translate_and_find(LinearAddress address);
    Block build(LinearAddress address, const Frame& frame);
    Block build_across_pages(LinearAddress address, const Frame& frame);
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
    std::vector<Instruction> instructions_;  ///< Never reallocated.
    std::unique_ptr<Index> index_;
    std::array<Shortcut, 8192> shortcuts_{};
};

}  // namespace tracesim::x86
