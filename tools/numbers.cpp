#include "tools/numbers.hpp"

#include "model/input_error.hpp"
#include "model/text/ascii.hpp"

#include <fmt/format.h>

namespace tracesim::tools {

u64 parse_number(std::string_view text, std::string_view what, u64 minimum, u64 maximum)
{
    const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    const std::optional<u64> value =
        model::number_of_digits(text.substr(hexadecimal ? 2 : 0), hexadecimal ? 16 : 10);
    if (!value || *value < minimum || *value > maximum) {
        throw model::InputError(fmt::format("{} must be a whole number from {} to {}, not '{}'",
                                            what, minimum, maximum, text));
    }
    return *value;
}

}  // namespace tracesim::tools
