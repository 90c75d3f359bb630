#include "tools/perf/record/truth.hpp"

#include "analysis/observation_log.hpp"
#include "model/msr.hpp"
#include "support/text/input_error.hpp"
#include "tools/perf/events/select_fields.hpp"

#include <fmt/core.h>

#include <cmath>

namespace tracesim::tools::perf {

void require_truth_of(const std::vector<CounterEvent>& events)
{
    using namespace model::event_select;
    for (const CounterEvent& event : events) {
        if ((event.config & (counter_mask.mask() | edge)) != 0) {
            throw InputError(fmt::format("--truth cannot count '{}': with cmask or edge an "
                                         "event belongs to no one instruction",
                                         event.name));
        }
        if (event.reloaded_by != 0) {
            throw InputError(fmt::format(
                "--truth cannot judge '{}': with acr_mask its samples are not meant to be fair",
                event.name));
        }
        if (event.aux_output) {
            throw InputError(fmt::format(
                "--truth cannot follow '{}': with aux-output its samples are only in the trace",
                event.name));
        }
    }
}

Truth::Truth(ProgramRun& run, const std::vector<CounterEvent>& events)
    : run_(run), sites_(run.code_names())
{
    for (const CounterEvent& event : events) {
        const model::Profile& profile =
            std::ranges::find(run.event_contexts(), event.pmu, &EventContext::pmu)->profile;
        const auto* const clock = std::get_if<model::Clock>(&event.source);
        accounts_.push_back(
            clock != nullptr
                ? Account{event, rate_of(*clock, profile)}
                : Account{event, {}, *events_of(event.config, event.qualifier, profile)});
    }
    for (Processor& processor : run.kernel().processors()) {
        Lane& lane = lanes_.emplace_back(processor);
        for (Account& account : accounts_) {
            if (account.event.pmu == processor.pmu) {
                lane.accounts.push_back(&account);
            }
        }
        processor.units.watch(lane.trail);
        const bool wants_events = std::ranges::any_of(
            lane.accounts, [](const Account* account) { return !account->summed.empty(); });
        processor.core.start_baseline(
            wants_events, [this, &lane](const x86::BaselineStep& step) { count(lane, step); });
    }
}

Truth::Counts& Truth::Account::at(std::size_t site)
{
    if (site >= sites.size()) {
        sites.resize(site + 1);
    }
    return sites[site];
}

void Truth::count(Lane& lane, const x86::BaselineStep& step)
{
    for (Account* const account : lane.accounts) {
        if (const u64 amount = amount_of(*account, step, lane.counted); amount != 0) {
            account->at(sites_.number_of(step.address)).events += amount;
        }
    }
    lane.counted += step.cycles;
}

u64 Truth::amount_of(const Account& account, const x86::BaselineStep& step, Cycles counted)
{
    const CounterEvent& event = account.event;
    const auto* const which = std::get_if<model::Event>(&event.source);
    if (which == nullptr) {
        return account.rate.ticks_by(counted + step.cycles) - account.rate.ticks_by(counted);
    }
    if (*which == model::Event::slow_loads) {
        return step.load_latency.value > event.latency_threshold ? step.count(model::Event::loads)
                                                                 : 0;  // PEBS-44
    }
    return account.summed.sum([&](model::Event part) { return step.count(part); });
}

void Truth::sampled(std::size_t index, LinearAddress blamed, u64 period)
{
    Account& account = accounts_[index];
    Counts& counts = account.at(sites_.number_of(blamed));
    ++counts.samples;
    counts.weight += period;
    account.squared_weights += std::pow(static_cast<double>(period), 2);

    const model::CounterId counter{account.event.counter};
    const Processor& processor = run_.kernel().active();
    analysis::SampleTrail& trail = lanes_[processor.number()].trail;
    const model::Moment now{processor.core.now(), processor.core.instructions_retired(),
                            processor.number()};
    const std::optional<analysis::SampleOrigin> origin =
        account.event.precision > 0 ? trail.of_record(counter, blamed)
                                    : trail.of_interrupt(counter, blamed, now.instruction);
    if (origin) {
        ++account.traced;
        account.distances += origin->distance;
        account.longest_distance = std::max(account.longest_distance, origin->distance);
        run_.views().add_to_log(
            now.cycle, analysis::sample_line(now, *origin, processor.profile.seat.processors));
    }
}

// Several processors also wait for each other, so their overhead is taken of their busy time.
TruthSummary Truth::summarise() const
{
    TruthSummary truth;
    Cycles overhead;
    for (const Lane& lane : lanes_) {
        const x86::Core& core = lane.processor.core;
        const analysis::SampleTrail::Losses& losses = lane.trail.losses();
        truth.observed += lanes_.size() == 1 ? core.now() : lane.processor.busy.at(core.now());
        overhead += core.now() - core.baseline_now();
        truth.instructions += core.instructions_retired();
        truth.pmis += losses.pmis;
        truth.ambiguous_records += losses.ambiguous_records;
        truth.trace_made += losses.trace_made;
        truth.packets_made += losses.packets_made;
        truth.packets_lost += losses.packets;
    }
    truth.unobserved = truth.observed - overhead;
    for (const Account& account : accounts_) {
        truth.events.push_back(summarise(account));
    }
    return truth;
}

EventTruth Truth::summarise(const Account& account) const
{
    EventTruth truth{.name = account.event.name, .longest_distance = account.longest_distance};
    for (const Lane& lane : lanes_) {
        if (lane.processor.pmu == account.event.pmu) {
            truth.missed_events += lane.trail.missed_events({account.event.counter});
        }
    }
    if (account.traced != 0) {
        truth.mean_distance =
            static_cast<double>(account.distances) / static_cast<double>(account.traced);
    }
    std::vector<analysis::ProfileRow> instructions;
    std::vector<analysis::ProfileRow> functions;
    std::map<std::pair<std::string_view, const platform::CodeSymbol*>, std::size_t> function_rows;
    for (std::size_t site = 0; site < account.sites.size(); ++site) {
        const Counts& counts = account.sites[site];
        if (counts.events == 0 && counts.samples == 0) {
            continue;
        }
        const CodePlace& place = sites_.place_of(site);
        instructions.push_back({place.name(), counts.events, counts.samples, counts.weight});
        const auto [known, is_new] =
            function_rows.try_emplace({place.file, place.symbol}, functions.size());
        analysis::ProfileRow& function =
            is_new ? functions.emplace_back(analysis::ProfileRow{place.function()})
                   : functions[known->second];
        function.events += counts.events;
        function.samples += counts.samples;
        function.weight += counts.weight;
        truth.events += counts.events;
        truth.samples += counts.samples;
        truth.claimed_events += counts.weight;
    }
    // Kish's effective size, since under -F the samples have different periods.
    const auto weight = static_cast<double>(truth.claimed_events);
    const u64 samples =
        truth.samples == 0 ? 0 : std::llround(weight * weight / account.squared_weights);
    truth.functions = analysis::compare(std::move(functions), samples);
    truth.instructions = analysis::compare(std::move(instructions), samples);
    return truth;
}

}  // namespace tracesim::tools::perf
