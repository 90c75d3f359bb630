#include "platform/core/translate/pending_flags.hpp"

#include "platform/core/semantics/shifts.hpp"

#include <array>
#include <tuple>
#include <utility>

namespace tracesim::x86 {

namespace {

template <FlagSource source, class T>
void apply(const PendingFlags& pending, StatusFlags& flags)
{
    using enum FlagSource;
    const auto left = static_cast<T>(pending.left);
    const auto right = static_cast<T>(pending.right);
    const auto count = static_cast<unsigned>(right);
    if constexpr (source == sum) {
        flags.set_sum(left, right, static_cast<T>(left + right));
    } else if constexpr (source == difference) {
        flags.set_difference(left, right, static_cast<T>(left - right));
    } else if constexpr (source == logic) {
        flags.set_logical(left);
    } else if constexpr (source == from_host) {
        flags = StatusFlags::from_bits((pending.left >> 8 & 0xff) |
                                       (pending.left & 1) * rflags::overflow);
    } else if constexpr (source == product || source == unsigned_product) {
        std::conditional_t<source == product, std::make_signed_t<T>, T> result = 0;
        const bool truncated = __builtin_mul_overflow(
            static_cast<decltype(result)>(left), static_cast<decltype(result)>(right), &result);
        shifted(static_cast<T>(result), truncated, truncated, flags);
    } else if constexpr (source == shift_left) {
        ShiftLeft::apply(left, count, flags);
    } else if constexpr (source == shift_right) {
        ShiftRight::apply(left, count, flags);
    } else if constexpr (source == shift_right_signed) {
        ShiftRightSigned::apply(left, count, flags);
    } else if constexpr (source == rotate_left) {
        RotateLeft::apply(left, count, flags);
    } else if constexpr (source == rotate_right) {
        RotateRight::apply(left, count, flags);
    } else {
        flags.set_carry(left != 0);
    }
}

template <unsigned... n>
constexpr auto make_appliers(std::integer_sequence<unsigned, n...> /*numbers*/)
{
    using Widths = std::tuple<u8, u16, u32, u64>;
    return std::array{&apply<static_cast<FlagSource>(n / PendingFlags::sizes),
                             std::tuple_element_t<n % PendingFlags::sizes, Widths>>...};
}

constexpr auto appliers =
    make_appliers(std::make_integer_sequence<unsigned, PendingFlags::operations - 1>{});

}  // namespace

void PendingFlags::materialise(StatusFlags& flags)
{
    if (operation != 0) {
        appliers[std::exchange(operation, 0) - 1](*this, flags);
    }
}

}  // namespace tracesim::x86
