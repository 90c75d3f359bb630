#include "platform/core/timing/front_end.hpp"

#include "platform/core/timing/memory_system.hpp"

namespace tracesim::x86 {

FrontEnd::FrontEnd(const TimingConfig& config, MemorySystem& memory)
    : config_(config), memory_(memory),
      decoders_lead_(config.decode_queue / config.width * ticks_per_cycle),
      cache_(config.micro_op_cache, config.micro_op_cache_by_line)
{
}

inline void FrontEnd::start_decoders()
{
    uses_decoders_ = ~u32{0};
    line_ = Decoders::none;
    decoders_.restart();
}

/// Turns to them if the cache does not hold the window.
[[gnu::always_inline]] inline bool FrontEnd::needs_decoders(Ticks issue, u32 window)
{
    if (uses_decoders_ != 0) {
        return true;
    }
    if (cache_.holds(window)) {
        return false;
    }
    if (issue > left_decoders_at_) {  // The cache has delivered something since.
        const Ticks since = issue - left_decoders_at_;
        const Ticks delivering = since * config_.width / config_.micro_op_cache_width;
        decoders_.decoded += start_of_cycle(std::min(delivering, since)) +
                             config_.decoder_switch_penalty * ticks_per_cycle;
        decoders_.marked = decoders_.decoded;
    }
    start_decoders();
    return true;
}

/// Brings the decoders to an instruction's window, and its line to them.
[[gnu::always_inline]] inline void FrontEnd::supply_decoders(Ticks issue, u32 window, u64 line,
                                                             LinearAddress last_byte)
{
    Ticks& decoded = decoders_.decoded;
    Ticks& marked = decoders_.marked;
    if (window != window_) {
        if (window_ != MicroOpCache::no_window) {
            cache_.fill(window_, std::exchange(decoders_.window_micro_ops, 0));
        }
        window_ = window;
        // They start on a window only when the queue behind them has room.
        decoded = std::max(decoded + decoders_lead_, start_of_cycle(issue)) - decoders_lead_;
    }
    path_.predecoder_stall += decoders_.hold_predecoder();
    if (line != line_) {
        // The next line is requested as soon as the predecoder starts on the one before it.
        const Ticks requested = line == line_ + 1 ? line_requested_ : marked;
        marked = std::max(marked, start_of_cycle(memory_.fetch(requested, line, last_byte)));
        decoded = std::max(decoded + ticks_per_cycle, marked) - ticks_per_cycle;
        line_ = line;
        line_requested_ = marked;
    }
}

Ticks FrontEnd::decode(Ticks issue, const Instruction& instruction)
{
    const u32 window = instruction.window();
    if (!needs_decoders(issue, window)) {
        return issue;
    }
    const bool is_new = window != window_;
    supply_decoders(issue, window, instruction.line,
                    instruction.address + (instruction.length - 1U));
    path_.missed_cache = is_new && !cache_.holds(window);
    decoders_.take(instruction, config_, path_);
    return std::max(issue, decoders_.decoded);
}

Ticks FrontEnd::deliver(Ticks issue, Stretch& stretch, Stretch::Times& delivered)
{
    if (!needs_decoders(issue, stretch.window())) {
        return issue;
    }
    supply_decoders(issue, stretch.window(), stretch.line(), stretch.last_byte_of_first());
    last_stretch_ = &stretch;
    stretch.decode(decoders_, config_, delivered);
    return std::max(issue, delivered[0]);
}

// While the cache delivers, `last_stretch_` may be that of an earlier pass through the same code.
void FrontEnd::take_back(const Instruction* next, Stretch::Times& delivered)
{
    const Stretch* const stretch = std::exchange(last_stretch_, nullptr);
    if (stretch == nullptr) {
        return;
    }
    delivered = {};
    if (uses_decoders_ != 0 && std::less{}(stretch->begin(), next) &&
        std::less{}(next, stretch->end())) {
        stretch->rewind(decoders_, config_);
        for (const Instruction& instruction : std::span(stretch->begin(), next)) {
            decoders_.take(instruction, config_, path_);
        }
    }
}

void FrontEnd::serialise(Ticks issue, const Instruction& instruction)
{
    empty_queues(issue);
    start_decoders();
    line_ = instruction.line;
}

Ticks FrontEnd::leave_decoders(Ticks issue)
{
    cache_.fill(std::exchange(window_, MicroOpCache::no_window),
                std::exchange(decoders_.window_micro_ops, 0));
    uses_decoders_ = 0;
    left_decoders_at_ = issue;
    return issue;
}

}  // namespace tracesim::x86
