#pragma once

#include "platform/core/timing/timing_config.hpp"
#include "platform/core/timing/tournament.hpp"

#include <algorithm>
#include <vector>

namespace tracesim::x86 {

/// Directions come from a tournament, indirect targets from a table indexed by address and history,
/// and returns from a stack. Direct targets are always known.
class BranchPredictor {
public:
    explicit BranchPredictor(const TimingConfig& config)
        : mask_((u64{1} << config.predictor_bits) - 1),
          by_address_(mask_ + 1, tournament::untrained),
          by_history_(mask_ + 1, tournament::Counter::weak_no), targets_(mask_ / 4 + 1),
          returns_(config.return_stack)
    {
    }

    // Each `predict_` function learns the outcome, and returns whether it predicted it correctly.

    /// Only the low bits of the address matter.
    [[gnu::always_inline]] bool predict_direction(u32 address, bool taken)
    {
        tournament::AddressEntry& entry = by_address_[address & mask_];
        tournament::Counter& direction = by_history_[hash_with_history({address}) & mask_];
        history_ = history_ << 1 | u64{taken};
        const tournament::Lesson& lesson =
            tournament::lessons[taken ? 1 : 0][static_cast<u8>(direction)][static_cast<u8>(entry)];
        entry = lesson.entry;
        direction = lesson.direction;
        return lesson.was_right;
    }

    /// Learns nothing.
    bool is_mostly_taken(LinearAddress address) const
    {
        return predicts_yes(direction_of(by_address_[address.value & mask_]));
    }

    void push_return(LinearAddress return_address)
    {
        returns_[top_] = return_address;
        top_ = top_ + 1 == returns_.size() ? 0 : top_ + 1;
    }

    bool predict_return(LinearAddress target)
    {
        top_ = (top_ == 0 ? returns_.size() : top_) - 1;
        return returns_[top_] == target;
    }

    bool predict_target(LinearAddress address, LinearAddress target)
    {
        // Where the history is new, the branch's last target is the best guess.
        Target& last = targets_[address.value & mask_ / 4];
        const u64 key = hash_with_history(address);
        Target& seen = targets_[key & mask_ / 4];
        const bool right = (seen.key == key ? seen.address : last.address) == target;
        if (!right) {
            seen = {key, target};
        }
        last = {address.value, target};
        history_ = history_ << 4 ^ ((target.value ^ target.value >> 4 ^ target.value >> 8) & 0xff);
        return right;
    }

    /// IBPB: nothing that was learnt so far predicts a later branch.
    void flush()
    {
        history_ = 0;
        std::ranges::fill(by_address_, tournament::untrained);
        std::ranges::fill(by_history_, tournament::Counter::weak_no);
        std::ranges::fill(targets_, Target{});
        std::ranges::fill(returns_, LinearAddress{});
    }

private:
    friend class HitCode;

    static constexpr u64 history_mask = (u64{1} << 24) - 1;
    static constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;

    u64 hash_with_history(LinearAddress address) const
    {
        return ((history_ & history_mask) * golden_ratio >> 32) ^ address.value;
    }

    struct Target {
        u64 key = 0;
        LinearAddress address;
    };

    u64 mask_;
    u64 history_ = 0;
    std::vector<tournament::AddressEntry> by_address_;
    std::vector<tournament::Counter> by_history_;
    std::vector<Target> targets_;
    std::vector<LinearAddress> returns_;
    std::size_t top_ = 0;
};

}  // namespace tracesim::x86
