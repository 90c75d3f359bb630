#include "tools/sweep/slurm.hpp"

#include "model/input_error.hpp"
#include "model/text/input_file.hpp"
#include "tools/messages.hpp"
#include "tools/numbers.hpp"
#include "tools/output_file.hpp"
#include "tools/sweep/progress.hpp"
#include "tools/sweep/workers.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>
#include <fmt/format.h>

#include <list>
#include <set>
#include <sstream>

namespace tracesim::tools::sweep {

namespace fs = std::filesystem;
namespace json = boost::json;

namespace {

constexpr u64 usual_array_size = 1000;
/// Each task counts against MaxJobCount, which is 10000 unless a cluster raises it.
constexpr std::size_t most_arrays_queued = 4;
constexpr Seconds shortest_poll{0.2};
constexpr Seconds longest_poll{10};
constexpr int most_failed_polls = 20;
constexpr std::size_t longest_answer = 64 << 20;
constexpr u64 largest_task_file_mib = 1024;

/// The standard output of one of Slurm's commands. Throws InputError.
std::string ask(const Words& command)
{
    const Capture output;
    Child child({.program = command.front(), .arguments = command, .output = &output});
    // This is not to be interrupted, or a job could be submitted that nobody knows of.
    if (child.wait() != 0) {
        throw model::InputError(fmt::format("{} failed: {}", command.front(), child.complaint()));
    }
    return output.text(longest_answer);
}

std::size_t largest_array()
{
    std::istringstream words(ask({"scontrol", "show", "config"}));
    for (std::string word; words >> word;) {
        if (word == "MaxArraySize" && words >> word >> word) {
            return std::min(parse_number(word, "Slurm's MaxArraySize", 1), usual_array_size);
        }
    }
    return usual_array_size;
}

json::value to_json(const Job& job)
{
    return {{"folder", job.folder},
            {"environment", json::value_from(job.environment)},
            {"arguments", json::value_from(job.arguments)},
            {"stdin", job.standard_input},
            {"inputs", json::value_from(job.inputs)},
            {"timeout", job.timeout_seconds}};
}

Job job_from(const json::value& job)
{
    return {
        json::value_to<std::string>(job.at("folder")), json::value_to<Words>(job.at("environment")),
        json::value_to<Words>(job.at("arguments")),    json::value_to<std::string>(job.at("stdin")),
        json::value_to<Words>(job.at("inputs")),       job.at("timeout").to_number<double>()};
}

/// One job array. Its tasks read their jobs from a file, so the study may be edited meanwhile.
class Array {
public:
    Array(std::span<const Job> jobs, const SlurmOptions& options, const fs::path& folder)
        : jobs_(jobs)
    {
        json::array tasks;
        for (std::size_t index = 0; index < jobs.size(); ++index) {
            if (index % options.points_per_task == 0) {
                tasks.emplace_back(json::array());
            }
            tasks.back().as_array().push_back(to_json(jobs[index]));
        }
        const std::string text = json::serialize(tasks);
        const fs::path file = folder / "slurm" / (digest_of(text) + ".json");
        make_folder(file.parent_path());
        write_file(file, text);

        Words command{
            "sbatch",
            "--parsable",
            "--job-name=tracesim-sweep",
            "--output=%A.log",
            "--open-mode=append",
            "--chdir=" + file.parent_path().string(),
            fmt::format("--array=0-{}{}", tasks.size() - 1,
                        options.most_running ? fmt::format("%{}", *options.most_running) : "")};
        std::ranges::copy(options.sbatch, std::back_inserter(command));
        command.push_back("--wrap=exec " +
                          for_shell({own_program(), "sweep", "--slurm-task", file}));
        const std::string answer = ask(command);
        id_ = answer.substr(0, answer.find_first_of(";\n"));
        parse_number(id_, "the job id that sbatch printed");
    }

    ~Array()
    {
        try {
            if (is_queued_) {
                ask({"scancel", id_});
            }
        } catch (const model::InputError& error) {
            say(fmt::format("Slurm's job {} is left running: {}", id_, error.what()));
        }
    }

    Array(const Array&) = delete;
    Array& operator=(const Array&) = delete;

    bool has_left(const std::set<std::string>& queue)
    {
        is_queued_ = queue.contains(id_);
        return !is_queued_;
    }

    std::size_t points_left(const Store& store) const
    {
        return std::ranges::count_if(jobs_, [&](const Job& job) { return !store.has(job); });
    }

private:
    std::span<const Job> jobs_;
    std::string id_;
    bool is_queued_ = true;
};

std::set<std::string> queued_arrays()
{
    std::istringstream ids(ask({"squeue", "--me", "--all", "--noheader", "--format=%F"}));
    return {std::istream_iterator<std::string>(ids), {}};
}

}  // namespace

void run_on_slurm(std::span<const Job> jobs, const SlurmOptions& options, const fs::path& folder,
                  const Store& store)
{
    const Signals signals;
    const std::size_t piece = largest_array() * options.points_per_task;
    // An outdated result would be taken for the task's.
    for (const Job& job : jobs) {
        store.forget(job);
    }
    const Clock::time_point start = Clock::now();
    Progress progress(jobs.size());
    std::list<Array> arrays;
    int failed_polls = 0;
    for (std::size_t submitted = 0; submitted < jobs.size() || !arrays.empty();) {
        while (submitted < jobs.size() && arrays.size() < most_arrays_queued) {
            const std::size_t size = std::min(piece, jobs.size() - submitted);
            arrays.emplace_back(jobs.subspan(submitted, size), options, folder);
            submitted += size;
        }
        std::size_t done = submitted;
        for (const Array& array : arrays) {
            done -= array.points_left(store);
        }
        progress.show(done);

        // The longer a study takes, the less it asks of the controller.
        const Seconds wait =
            std::clamp<Seconds>((Clock::now() - start) / 20, shortest_poll, longest_poll);
        for (const auto until = Clock::now() + wait; Clock::now() < until;) {
            signals.pause(shortest_poll);
        }
        try {
            const std::set<std::string> queue = queued_arrays();
            arrays.remove_if([&](Array& array) { return array.has_left(queue); });
            failed_polls = 0;
        } catch (const model::InputError&) {
            if (++failed_polls == most_failed_polls) {
                throw;
            }
        }
    }
}

void run_slurm_task(const std::string& file)
{
    const char* const index = std::getenv("SLURM_ARRAY_TASK_ID");
    if (index == nullptr) {
        throw model::InputError("--slurm-task is for the jobs that --slurm submits");
    }
    const std::string text = model::read_file(file, largest_task_file_mib);
    const u64 task = parse_number(index, "SLURM_ARRAY_TASK_ID");
    std::vector<Job> jobs;
    try {
        const json::value tasks = json::parse(text, {}, {.allow_invalid_utf8 = true});
        std::ranges::transform(tasks.at(task).as_array(), std::back_inserter(jobs), job_from);
    } catch (const std::exception&) {
        throw model::InputError(fmt::format("{} has no task {}", file, task));
    }
    Store store(fs::absolute(file).parent_path().parent_path());
    run_here(jobs, 1, store);
}

}  // namespace tracesim::tools::sweep
