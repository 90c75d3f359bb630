#pragma once

// The direction of a branch is predicted by two counters, of which one is chosen by its address and
// the other also by the history. A third counter says which to trust.

#include "model/types/types.hpp"

#include <algorithm>
#include <array>

namespace tracesim::x86::tournament {

/// It saturates.
enum class Counter : u8 { no, weak_no, weak_yes, yes };
inline constexpr u8 counter_values = 4;

constexpr bool predicts_yes(Counter counter)
{
    return counter >= Counter::weak_yes;
}

constexpr Counter learnt(Counter counter, bool yes)
{
    return static_cast<Counter>(
        std::clamp(static_cast<int>(counter) + (yes ? 1 : -1), 0, counter_values - 1));
}

/// The two counters that go by the address.
enum class AddressEntry : u8 {};

constexpr AddressEntry entry_of(Counter direction, Counter trust_history)
{
    return static_cast<AddressEntry>(static_cast<u8>(trust_history) * counter_values +
                                     static_cast<u8>(direction));
}

constexpr Counter direction_of(AddressEntry entry)
{
    return static_cast<Counter>(static_cast<u8>(entry) % counter_values);
}

inline constexpr AddressEntry untrained = entry_of(Counter::weak_no, Counter::weak_no);

/// The counters after a branch.
struct alignas(4) Lesson {
    AddressEntry entry{};
    Counter direction{};
    bool was_right = false;
};

constexpr Lesson learn(bool taken, Counter by_history, AddressEntry entry)
{
    const auto trust = static_cast<Counter>(static_cast<u8>(entry) / counter_values);
    const bool address_right = predicts_yes(direction_of(entry)) == taken;
    const bool history_right = predicts_yes(by_history) == taken;
    return {entry_of(learnt(direction_of(entry), taken),
                     address_right == history_right ? trust : learnt(trust, history_right)),
            learnt(by_history, taken), predicts_yes(trust) ? history_right : address_right};
}

/// `learn` as a table, since the host would often mispredict its branches.
inline constexpr auto lessons = [] {
    constexpr u8 entries = counter_values * counter_values;
    std::array<std::array<std::array<Lesson, entries>, counter_values>, 2> table{};
    for (const bool taken : {false, true}) {
        for (u8 counter = 0; counter < counter_values; ++counter) {
            for (u8 entry = 0; entry < entries; ++entry) {
                table[taken ? 1 : 0][counter][entry] =
                    learn(taken, Counter{counter}, AddressEntry{entry});
            }
        }
    }
    return table;
}();

}  // namespace tracesim::x86::tournament
