#pragma once

#include "platform/core/decode/instruction.hpp"
#include "platform/core/memory/mmu.hpp"
#include "platform/core/retired_stream.hpp"
#include "platform/core/state/effects.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <memory>
#include <vector>

namespace tracesim::x86 {

/// Decoded code. A block is a run of instructions up to a branch or the end of a page; its last
/// one has Effects::ends_block. Blocks are keyed by physical address, so they outlive a change of
/// address space, and by linear address, so that RIP-relative operands are constants.
///
/// The cache is bounded: when it is full it starts afresh.
class BlockCache final : public CodeKeeper {
public:
    /// A write that drops code sets Effects::attention, since that code may be running.
    BlockCache(Mmu& mmu, Effects& effects, const TimingConfig& timing);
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
    u64 version() const { return context() + (drops_ << 32); }

    bool overwrite(PhysicalAddress address, u64 size) override;
    void remap(LinearAddress start, u64 size) override;

private:
    struct Block;
    struct Index;

    /// Spares the translation and the search for a block that was found lately.
    struct Shortcut {
        LinearAddress address;
        u64 context = 0;
        const Instruction* first = nullptr;
    };

    u64 context() const { return mappings_ << 2 | static_cast<u64>(mmu_.ring()); }

    Shortcut& shortcut_for(LinearAddress address)
    {
        return shortcuts_[(address.value ^ address.value >> 13) % shortcuts_.size()];
    }

    const Instruction* translate_and_find(LinearAddress address);
    Frame fetch(LinearAddress address);
    Block build(LinearAddress address, const Frame& frame);
    Block build_across_pages(LinearAddress address, const Frame& frame);
    void append(Instruction instruction, PhysicalAddress last_byte, bool first);
    void start_afresh();

    Mmu& mmu_;
    Effects& effects_;
    const TimingConfig& timing_;
    InstructionSupplier* supplier_ = nullptr;
    u64 mappings_ = 1;  ///< Goes up when a page that code was fetched from may have moved.
    u64 drops_ = 0;
    std::vector<Instruction> instructions_;  ///< Never reallocated.
    std::unique_ptr<Index> index_;
    std::array<Shortcut, 8192> shortcuts_{};
};

}  // namespace tracesim::x86
