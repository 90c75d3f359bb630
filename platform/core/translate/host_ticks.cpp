#include "platform/core/translate/host_ticks.hpp"

#include <stdexcept>

namespace tracesim::x86 {

namespace {

/// In this order, the times that the model passes to its methods are mostly in the right argument
/// registers already. R10 and R11 belong to the Emitter.
constexpr std::array scratch_registers{host::rdx, host::rcx, host::rax, host::rsi,
                                       host::rdi, host::r8,  host::r9};

/// The interpreter reads and writes these fillers to avoid a branch. Emitted code leaves them out.
bool is_filler(const Emitter& out, const Ticks& place, u8 filler)
{
    return &place == &out.pipeline().model().ready_times()[filler];
}

}  // namespace

host::Gp HostTicks::Allocator::free_register() const
{
    for (const host::Gp& name : scratch_registers) {
        if (owners[name.id()] == nullptr) {
            return name;
        }
    }
    throw std::logic_error("the pipeline model holds more times at once than there are registers");
}

void HostTicks::Allocator::clobber_scratch_registers()
{
    for (const host::Gp& name : scratch_registers) {
        owners[name.id()] = nullptr;
    }
}

HostTicks::HostTicks(Allocator& allocator, const host::Gp& name)
    : allocator_(allocator), name_(name)
{
    allocator_.owners[name_.id()] = this;
}

HostTicks::HostTicks(Allocator& allocator, const host::Mem& place)
    : HostTicks(allocator, allocator.free_register())
{
    out().mov(name_, place);
}

HostTicks::HostTicks(const HostTicks& other)
    : HostTicks(other.allocator_, other.allocator_.free_register())
{
    out().mov(name_, other.reg());
}

HostTicks::HostTicks(HostTicks&& other) noexcept : allocator_(other.allocator_), name_(other.name_)
{
    if (other.is_live()) {
        allocator_.owners[name_.id()] = this;
    }
}

HostTicks& HostTicks::operator=(const HostTicks& other)
{
    if (!is_live()) {
        name_ = allocator_.free_register();
        allocator_.owners[name_.id()] = this;
    }
    out().mov(name_, other.reg());
    return *this;
}

HostTicks::~HostTicks()
{
    if (is_live()) {
        allocator_.owners[name_.id()] = nullptr;
    }
}

const host::Gp& HostTicks::reg() const
{
    if (!is_live()) {
        throw std::logic_error("the pipeline model uses a time that a call has clobbered");
    }
    return name_;
}

void HostTicks::operator+=(Ticks ticks)
{
    if (ticks != 0) {
        out().add(reg(), ticks);
    }
}

HostTicks HostTicks::operator+(Ticks ticks) const
{
    const host::Gp sum = allocator_.free_register();
    out().lea(sum, host::ptr(reg(), static_cast<std::int32_t>(ticks)));
    return {allocator_, sum};
}

void round_down(HostTicks& time)
{
    static_assert(ticks_per_cycle == 1U << 8);
    time.out().mov(time.reg().r8(), 0);
}

void wait_for(HostTicks& time, const HostTicks& other)
{
    time.out().keep_later(time.reg(), other.reg());
}

void wait_for(HostTicks& time, const host::Mem& place)
{
    time.out().keep_later(time.reg(), place);
}

void wait_for(HostTicks& time, Ticks& place)
{
    if (!is_filler(time.out(), place, dependency::always_ready)) {
        wait_for(time, time.out().at(place));
    }
}

HostTicks later_of(Ticks& place, const HostTicks& time)
{
    HostTicks later(time.allocator_, time.out().at(place));
    wait_for(later, time);
    return later;
}

void assign(const host::Mem& place, const HostTicks& time)
{
    time.out().mov(place, time.reg());
}

void assign(Ticks& place, const HostTicks& time)
{
    if (!is_filler(time.out(), place, dependency::never_read)) {
        assign(time.out().at(place), time);
    }
}

}  // namespace tracesim::x86
