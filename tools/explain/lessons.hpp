#pragma once

#include "tools/scenario/runner.hpp"
#include "tools/views/views.hpp"

#include <deque>

namespace tracesim::tools {

/// A scenario that is to be told.
struct Lesson {
    std::string name;
    std::string_view text;  ///< Of a built-in one.
    scenario::Source source;
    scenario::Scenario scenario;

    std::string title() const { return scenario.title.empty() ? name : scenario.title; }
};

/// The built-in ones, in the order of a course.
std::vector<Lesson> all_lessons();
std::vector<Lesson> all_exercises();

/// Throws InputError.
Lesson read_lesson(const std::string& path);
/// The same, unless it is the name of a built-in one.
Lesson load_lesson(const std::string& name_or_path);

/// Runs a lesson into `timelines`, and returns its outcomes. Throws InputError if a case cannot be
/// run as it is written, or if none can be told.
std::vector<scenario::Outcome> tell(const Lesson& lesson, scenario::RunOptions options,
                                    Timelines& timelines,
                                    const std::function<void(const Watched&)>& log = {});

/// A lesson's page, with a run of the model for each position of its slider.
class LessonPage {
public:
    /// `told` is the run with the options as they are, and must outlive this.
    LessonPage(const Lesson& lesson, const scenario::RunOptions& options, analysis::Window window,
               std::span<const analysis::Timeline> told);

    Page page;

private:
    std::deque<Timelines> variants_;
};

}  // namespace tracesim::tools
