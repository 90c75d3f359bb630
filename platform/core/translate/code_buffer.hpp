#pragma once

#include "platform/core/translate/emitter.hpp"

#include <unordered_map>

namespace tracesim::x86 {

/// Executable memory, which starts with the routines that all blocks share. Code that rarely runs
/// goes to its second half, so that it takes no room in the host's caches.
class CodeBuffer {
public:
    CodeBuffer(const TranslationContext& context, const Helpers& helpers);
    CodeBuffer(const CodeBuffer&) = delete;
    ~CodeBuffer();

    /// False if the host refuses executable memory.
    bool is_usable() const { return start_ != nullptr; }
    const Routines& routines() const { return routines_; }

    /// Returns null if there is no room for the code.
    HostCode add(const Block& block);

    /// Redirects a JMP with a displacement of 32 bits, until `unlink` is called for the target.
    void link(u8* jump, HostCode target);
    void unlink(HostCode target);

private:
    struct Link {
        u8* displacement;
        u32 unlinked;
    };

    HostCode place(const auto& write);

    const TranslationContext& context_;
    u8* start_ = nullptr;
    Emitter::Places free_;
    Routines routines_;
    std::deque<Stretch> stretches_;
    std::unordered_multimap<HostCode, Link> links_;
};

}  // namespace tracesim::x86
