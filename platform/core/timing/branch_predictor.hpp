#pragma once

#include "platform/core/decode/instruction.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <vector>

namespace tracesim::x86 {

/// Directions come from a tournament between a table indexed by address and one indexed by address
/// and history, indirect targets from a table indexed by both, and returns from a stack. Direct
/// targets are always known.
class BranchPredictor {
public:
    explicit BranchPredictor(const TimingConfig& config)
        : mask_((u64{1} << config.predictor_bits) - 1), by_address_(mask_ + 1),
          by_history_(mask_ + 1), targets_(mask_ / 4 + 1), returns_(config.return_stack)
    {
    }

    /// Learns the outcome, and returns whether it had been foreseen.
    [[gnu::always_inline]] bool predict(const Instruction& branch, bool taken, LinearAddress target)
    {
        using model::BranchKind;
        if (branch.branch == BranchKind::conditional) {
            return confirm_direction(branch.address, taken) ||
                   learn_direction(branch.address, taken);
        }
        if (branch.branch == BranchKind::near_return) {
            return predict_return(target);
        }
        if (branch.branch == BranchKind::direct_call ||
            branch.branch == BranchKind::indirect_call) {
            note_call(branch.next_address());
        }
        if (branch.branch == BranchKind::indirect_jump ||
            branch.branch == BranchKind::indirect_call) {
            return predict_target(branch.address, target);
        }
        return true;
    }

    // The parts of that, for a caller that knows the kind of branch.

    /// Takes the outcome and returns true, if both tables were sure of it. Otherwise it is for
    /// `learn_direction`.
    [[gnu::always_inline]] bool confirm_direction(LinearAddress address, bool taken)
    {
        const bool is_sure = by_address_[address.value & mask_].direction.is_sure_of(taken) &&
                             by_history_[hash_with_history(address) & mask_].is_sure_of(taken);
        if (is_sure) {
            history_ = history_ << 1 | u64{taken};
        }
        return is_sure;
    }

    [[gnu::always_inline]] bool learn_direction(LinearAddress address, bool taken)
    {
        AddressEntry& entry = by_address_[address.value & mask_];
        Counter& direction = by_history_[hash_with_history(address) & mask_];
        history_ = history_ << 1 | u64{taken};
        const bool address_right = entry.direction.says_yes() == taken;
        const bool history_right = direction.says_yes() == taken;
        const bool right = entry.trust_history.says_yes() ? history_right : address_right;
        if (address_right != history_right) {
            entry.trust_history.learn(history_right);
        }
        entry.direction.learn(taken);
        direction.learn(taken);
        return right;
    }

    void note_call(LinearAddress way_back)
    {
        returns_[top_] = way_back;
        top_ = top_ + 1 == returns_.size() ? 0 : top_ + 1;
    }

    bool predict_return(LinearAddress target)
    {
        top_ = (top_ == 0 ? returns_.size() : top_) - 1;
        return returns_[top_] == target;
    }

    void forget()
    {
        history_ = 0;
        std::ranges::fill(by_address_, AddressEntry{});
        std::ranges::fill(by_history_, Counter{});
        std::ranges::fill(targets_, Target{});
        std::ranges::fill(returns_, LinearAddress{});
    }

private:
    /// Two bits that saturate.
    class Counter {
    public:
        bool says_yes() const { return value_ >= 2; }

        bool is_sure_of(bool yes) const { return value_ == (yes ? 3 : 0); }

        void learn(bool yes)
        {
            // From a table, because the host cannot predict these branches either.
            static constexpr std::array<u8, 8> next{0, 1, 0, 2, 1, 3, 2, 3};
            value_ = next[value_ * 2U + unsigned{yes}];
        }

    private:
        u8 value_ = 1;
    };

    struct AddressEntry {
        Counter direction;
        Counter trust_history;
    };

    static constexpr u64 history_mask = (u64{1} << 24) - 1;

    u64 hash_with_history(LinearAddress address) const
    {
        constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;
        return ((history_ & history_mask) * golden_ratio >> 32) ^ address.value;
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

    struct Target {
        u64 key = 0;
        LinearAddress address;
    };

    u64 mask_;
    u64 history_ = 0;
    std::vector<AddressEntry> by_address_;
    std::vector<Counter> by_history_;
    std::vector<Target> targets_;
    std::vector<LinearAddress> returns_;
    std::size_t top_ = 0;
};

}  // namespace tracesim::x86
