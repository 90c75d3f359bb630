#pragma once

// The plain shifts and rotates. Each `apply` gets a count that is masked and not zero.

#include "platform/core/state/flags.hpp"

namespace tracesim::x86 {

template <class T>
bool second_bit(T value)
{
    return top_bit(static_cast<T>(value << 1));
}

template <class T>
T shifted(T result, bool carry, bool overflow, StatusFlags& flags)
{
    flags.set_logical(result);
    flags.set_carry_and_overflow(carry, overflow);
    return result;
}

struct ShiftLeft {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags)
    {
        const auto all_but_one = static_cast<T>(u64{value} << (count - 1));
        const bool carry = top_bit(all_but_one);
        return shifted(static_cast<T>(all_but_one << 1), carry, carry != second_bit(all_but_one),
                       flags);
    }
};

struct ShiftRight {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags)
    {
        const u64 all_but_one = u64{value} >> (count - 1);
        return shifted(static_cast<T>(all_but_one >> 1), (all_but_one & 1) != 0, top_bit(value),
                       flags);
    }
};

struct ShiftRightSigned {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags)
    {
        const i64 all_but_one = sign_extend(value) >> (count - 1);
        return shifted(static_cast<T>(all_but_one >> 1), (all_but_one & 1) != 0, false, flags);
    }
};

struct RotateLeft {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags)
    {
        const T result = std::rotl(value, static_cast<int>(count));
        const bool carry = (result & 1) != 0;
        flags.set_carry_and_overflow(carry, carry != top_bit(result));
        return result;
    }
};

struct RotateRight {
    template <class T>
    static T apply(T value, unsigned count, StatusFlags& flags)
    {
        const T result = std::rotr(value, static_cast<int>(count));
        flags.set_carry_and_overflow(top_bit(result), top_bit(result) != second_bit(result));
        return result;
    }
};

}  // namespace tracesim::x86
