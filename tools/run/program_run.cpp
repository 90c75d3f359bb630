#include "tools/run/program_run.hpp"

#include "model/input_error.hpp"
#include "tools/messages.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace tracesim::tools {

namespace {

process::Command command_from(const Arguments& arguments)
{
    if (arguments.operands().empty()) {
        throw model::InputError("no program to run; name one after the options, as in `-- ls -l`");
    }
    process::Command command{.arguments = arguments.operands()};
    for (char** variable = environ; *variable != nullptr; ++variable) {
        command.environment.emplace_back(*variable);
    }
    return command;
}

process::Settings settings_from(const model::Profile& profile, const Arguments& arguments)
{
    return {.frequency_mhz = profile.integer("clock.core_mhz"),
            .seed = profile.seed(),
            .max_instructions = arguments.number("max-instructions", 1),
            .quantum = profile.integer("process.quantum"),
            .system_call_cost = {profile.integer("host.system_call_cycles")},
            .context_switch_cost = {profile.integer("host.context_switch_cycles")},
            .signal_cost = {profile.integer("host.signal_cycles")},
            .warn = say};
}

OutputSet outputs_sparing(const process::Command& command)
{
    OutputSet outputs;
    if (const std::string& program = command.arguments.front();
        program.find('/') != std::string::npos) {
        outputs.protect(program, "the program");
    }
    return outputs;
}

int status_of(const process::Outcome& outcome)
{
    using enum process::Outcome::Kind;
    switch (outcome.kind) {
    case exited:
        return outcome.status;
    case killed:
        return exit_status::first_signal + outcome.signal;
    case instruction_limit:
        return exit_status::limit_reached;
    default:
        return exit_status::simulator_failed;
    }
}

}  // namespace

std::vector<Option> with_run_options(std::vector<Option> options)
{
    options.push_back({"max-instructions", 0, "N", "stop there, keeping what was recorded"});
    options.push_back({"json", 0, "FILE", "write the run's summary"});
    return with_check_options(with_view_options(std::move(options)));
}

ProgramRun::ProgramRun(const Arguments& arguments)
    : inheritance_(process::Inheritance::capture()), command_(command_from(arguments)),
      profile_(chosen_profile(arguments)), settings_(settings_from(profile_, arguments)),
      outputs_(outputs_sparing(command_)), json_(outputs_.add_for(arguments, "json")),
      views_(arguments, outputs_), check_(arguments, outputs_), statistics_(observers_),
      units_(profile_, observers_, memory_, memory_), core_(profile_, units_),
      kernel_(profile_, units_, memory_, core_), capabilities_(firmware::discover(kernel_))
{
    if (analysis::Findings* findings = check_.findings()) {
        units_.watch(checker_.emplace(profile_, observers_, units_.probe(), *findings,
                                      [] { return analysis::Place{"the reference driver"}; }));
        // The drivers probe for registers. Any other #GP of theirs ends the run with a message.
        checker_->expect_faults(true);
    }
}

void ProgramRun::load(process::Listener& listener)
{
    settings_.note_input = [this](const std::string& path) { files_read_.insert(path); };
    machine_.emplace(core_, units_, code_names_.emplace(listener), settings_, inheritance_);
    machine_->load(command_);
    if (checker_) {
        checker_->name_code_by(std::bind_front(&CodeNames::name_of, &*code_names_));
    }
    if (analysis::TimelineRecorder* recorder = views_.watch({"", profile_, observers_, units_})) {
        recorder->name_code_by(std::bind_front(&CodeNames::name_of, &*code_names_));
    }
}

Summary ProgramRun::run()
{
    views_.begin();
    const process::Outcome outcome = machine_->run();
    if (!outcome.message.empty()) {
        say(outcome.message);
    }
    return {.command = command_.arguments,
            .exit_status = status_of(outcome),
            .instructions = core_.instructions_retired(),
            .elapsed = core_.now(),
            .driver_cycles = kernel_.charged(),
            .assist_cycles = statistics_.assist_cycles(),
            .pebs_records = statistics_.records(),
            .merged_records = statistics_.merged_records(),
            .dropped_records = statistics_.dropped_records(),
            .files_read = files_read_};
}

int ProgramRun::finish(const Summary& summary)
{
    if (checker_) {
        checker_->conclude(*check_.findings());
    }
    Summary checked = summary;
    checked.exit_status = check_.finish(summary.exit_status);
    write_whole(json_, to_json(checked, profile_));
    views_.finish({.title = fmt::format("{}", fmt::join(command_.arguments, " "))});
    return checked.exit_status;
}

}  // namespace tracesim::tools
