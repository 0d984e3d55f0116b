#include "harness/subject/port/build.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <optional>
#include <sstream>
#include <utility>

#include "harness/subject/port/cache.hpp"
#include "harness/subject/port/groups.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;

// Only a program that uses the port needs it; the harness has memory of its own.
constexpr auto process_file = "runtime/process.cpp";

// Keeps the output from the first error on, and no more than fits on a screen.
std::string excerpt(std::string output) {
    for (const char* mark : {"error: ", "error"}) {
        const auto error = output.find(mark);
        if (error == std::string::npos) continue;
        output.erase(0, output.rfind('\n', error) + 1);
        break;
    }
    std::istringstream lines(output);
    std::string kept, line;
    for (int count = 0; count < 6 && std::getline(lines, line); ++count)
        kept += (count == 0 ? "" : "\n") + line.substr(0, 300);
    return kept;
}

struct Unit {
    std::string name;
    std::optional<Preprocessed> preprocessed; // empty if podlift's own text says all that goes into it
    bool is_edited = false;
    fs::path object;
};

// One run of the compiler. The files of a group are all podlift's own text.
using Job = std::vector<Unit*>;

// An object does not change with the declarations of routines, of which a lesson often adds some.
std::string without_declarations(const std::string& header) {
    std::istringstream lines(header);
    std::string rest;
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with("PODLIFT_ROUTINE void ")) rest += line + "\n";
    }
    return rest;
}

class Builder {
public:
    Builder(const lifter::Sources& sources, const BuildOptions& options) : sources_(sources), options_(options) {
        for (const auto& [name, text] : sources) {
            if (name.ends_with(".cpp")) continue;
            if (is_own(name))
                (is_library_file(name) ? library_headers_ : port_headers_) +=
                    name + sha256(name == "port.hpp" ? without_declarations(text) : text);
            has_users_headers_ |= !is_own(name);
        }
    }

    BuiltPort build() {
        choose_units();
        preprocess();
        std::erase_if(units_, [&](const Unit& unit) {
            return port_.failures.contains(unit.name) || (unit.name == process_file && !unit.is_edited);
        });
        compile(compile(jobs_to_do()));
        for (const auto& [name, message] : port_.failures) {
            if (name == "port.cpp" || (is_library_file(name) && name != process_file))
                throw Error("the port does not compile:\n{}", message);
        }
        PreprocessedUnits edited;
        for (Unit& unit : units_) {
            if (port_.failures.contains(unit.name)) continue;
            port_.objects[unit.name] = unit.object;
            if (unit.is_edited) edited[unit.name] = std::move(*unit.preprocessed);
        }
        port_.edited = std::make_shared<const PreprocessedUnits>(std::move(edited));
        link();
        return std::move(port_);
    }

private:
    bool is_own(const std::string& name) const {
        return options_.folder == nullptr ? sources_.contains(name) : options_.folder->as_lifted.contains(name);
    }

    // The sources are those that the port's CMakeLists.txt has.
    void choose_units() {
        std::set<std::string> names =
            options_.folder == nullptr ? std::set<std::string>() : options_.folder->added_sources;
        for (const auto& [name, text] : sources_) {
            const bool is_globbed = name.ends_with(".cpp") && (name.starts_with("routines/") || is_library_file(name));
            if (is_globbed || name == "port.cpp" || name == "image.cpp") names.insert(name);
        }
        for (const auto& [name, text] : options_.generated) {
            write_file(drafts_.path() / name, text);
            names.insert(name);
        }
        for (const std::string& name : names) {
            if (!options_.leave_out.contains(name)) units_.push_back({name});
        }
    }

    // Podlift's own text is compiled from a copy, so that an edit during the build cannot spoil the cache.
    void write_own_files() {
        if (std::exchange(has_written_own_files_, true)) return;
        for (const auto& [name, text] : sources_) {
            if (is_own(name)) write_file(drafts_.path() / name, text);
        }
    }

    bool has_users_flags() const {
        return compiler_.may_read_other_files() || (options_.folder != nullptr && !options_.folder->flags.empty());
    }

    void preprocess() {
        const fs::path root = options_.folder == nullptr ? drafts_.path() : options_.folder->path;
        std::vector<Unit*> doubtful;
        std::vector<Command> commands;
        for (Unit& unit : units_) {
            if (options_.replaced.contains(unit.name)) unit.preprocessed = options_.replaced.at(unit.name);
            if (unit.preprocessed || (is_own(unit.name) && !has_users_headers_ && !has_users_flags())) continue;
            if (options_.folder == nullptr) write_own_files();
            const fs::path file = (options_.generated.contains(unit.name) ? drafts_.path() : root) / unit.name;
            Command command = compiler_.compile(unit.name, options_.build, options_.x87, {"-I", root, "-E", file});
            if (options_.folder != nullptr)
                command.insert(command.end(), options_.folder->flags.begin(), options_.folder->flags.end());
            doubtful.push_back(&unit);
            commands.push_back(std::move(command));
        }
        run_programs(commands, options_.jobs, [&](std::size_t index, const ProgramResult& result) {
            if (result.status == 0) return take_preprocessed(*doubtful[index], {result.output, root});
            // The messages are mixed up with the text, so it runs again to give them alone.
            Command quiet = commands[index];
            quiet.insert(quiet.end(), {"-o", drafts_.path() / "refused.ii"});
            port_.failures[doubtful[index]->name] = message_of(run_program(quiet));
        });
    }

    void take_preprocessed(Unit& unit, Preprocessed preprocessed) const {
        const PreprocessedLines read(preprocessed);
        const bool is_all_own = is_own(unit.name) && std::ranges::all_of(read.files(), [&](const std::string& file) {
                                    return is_own(file);
                                });
        if (is_all_own && !has_users_flags()) return;
        const bool has_users_macros = options_.folder != nullptr && !options_.folder->flags.empty();
        unit.is_edited = (!is_all_own || has_users_macros) && !options_.generated.contains(unit.name);
        unit.preprocessed = std::move(preprocessed);
    }

    // The probes of a replaced text are looked for among its object's symbols, which -flto would hide.
    Command compile_command(const Unit& unit, Command arguments = {}) const {
        if (options_.replaced.contains(unit.name)) arguments.emplace_back("-fno-lto");
        return compiler_.compile(unit.name, options_.build, options_.x87, arguments);
    }

    std::string recipe_of(const Unit& unit) const {
        const std::string command = quote_command(compile_command(unit)) + compiler_.version();
        if (!unit.preprocessed) {
            return command + library_headers_ + (is_library_file(unit.name) ? "" : port_headers_) + unit.name +
                   sources_.at(unit.name);
        }
        std::string text = boost::replace_all_copy(unit.preprocessed->text, drafts_.path().string(), "<drafts>");
        boost::replace_all(text, '"' + unit.preprocessed->root.string(), "\"<port>");
        return command + text;
    }

    std::filesystem::path object_of(const Job& job) const {
        std::string recipes;
        for (const Unit* unit : job) recipes += sha256(recipe_of(*unit));
        return cache_.path_of(sha256(recipes) + ".o");
    }

    // The path that the compiler is given.
    fs::path write_source_of(const Job& job) {
        const Unit& first = *job.front();
        fs::path file = drafts_.draft_of(first.object).replace_extension(first.preprocessed ? ".ii" : ".cpp");
        if (first.preprocessed) {
            write_file(file, first.preprocessed->text);
            return file;
        }
        write_own_files();
        if (job.size() == 1) return drafts_.path() / first.name;
        std::string includes;
        for (const Unit* unit : job) includes += fmt::format("#include \"{}\"\n", unit->name);
        write_file(file, includes);
        return file;
    }

    // A file that is edited or left out leaves its group.
    std::vector<Job> jobs_to_do() {
        std::map<std::string, Unit*> alone;
        for (Unit& unit : units_) alone[unit.name] = &unit;
        std::vector<Job> jobs;
        for (const std::vector<std::string>& group : groups_of_routine_files(sources_)) {
            Job job;
            for (const std::string& name : group) {
                if (alone.contains(name) && !alone.at(name)->preprocessed) job.push_back(alone.extract(name).mapped());
            }
            if (!job.empty()) jobs.push_back(std::move(job));
        }
        for (const auto& [name, unit] : alone) jobs.push_back({unit});
        return jobs;
    }

    std::size_t size_of(const Job& job) const {
        std::size_t size = 0;
        for (const Unit* unit : job) size += sources_.contains(unit->name) ? sources_.at(unit->name).size() : 0;
        return size;
    }

    void warn_if_long(const std::vector<Job>& jobs) const {
        constexpr std::size_t bytes_a_minute = 1'200'000; // of lifted text, on one core
        std::size_t size = 0;
        for (const Job& job : jobs) size += job.front()->name.starts_with("routines/") ? size_of(job) : 0;
        const std::size_t minutes = size / bytes_a_minute / options_.jobs;
        if (minutes < 2 || options_.build != PortBuild::optimised || !options_.warn) return;
        options_.warn(
            fmt::format("compiling this port will take some {} minutes, once. -r chooses fewer routines, and "
                        "`fuzz --quick` tests an unoptimised build much sooner",
                        minutes));
    }

    // Gives a job for each file of a group that has failed, so that only the faulty ones are lost.
    std::vector<Job> compile(std::vector<Job> jobs) {
        for (const Job& job : jobs) {
            const fs::path object = object_of(job);
            for (Unit* unit : job) unit->object = object;
        }
        std::erase_if(jobs, [&](const Job& job) { return cache_.has(job.front()->object); });
        if (jobs.empty()) return {};
        warn_if_long(jobs);
        // The longest first, so that the last ones to finish are short.
        std::ranges::stable_sort(jobs, std::greater(), [&](const Job& job) { return size_of(job); });
        std::vector<Command> commands;
        for (const Job& job : jobs) {
            commands.push_back(compile_command(*job.front(), {"-I", drafts_.path(), "-c", write_source_of(job), "-o",
                                                              drafts_.draft_of(job.front()->object)}));
        }
        std::size_t compiled = 0;
        const auto show_progress = [&] {
            if (options_.progress) options_.progress("compiling the port", compiled, jobs.size());
        };
        show_progress();
        std::vector<Job> again;
        run_programs(commands, options_.jobs, [&](std::size_t index, const ProgramResult& result) {
            const Job& job = jobs[index];
            if (result.status == 0) {
                drafts_.publish(job.front()->object);
            } else if (job.size() == 1) {
                port_.failures[job.front()->name] = message_of(result);
            } else {
                for (Unit* unit : job) again.push_back({unit});
            }
            ++compiled;
            show_progress();
        });
        return again;
    }

    void link() {
        Command arguments;
        for (const auto& [name, object] : port_.objects) {
            if (std::ranges::count(arguments, object.string()) == 0) arguments.push_back(object);
        }
        port_.library = cache_.path_of(sha256(quote_command(compiler_.link(arguments))) + ".so");
        // The user's flags may name libraries and objects, which no key covers.
        if (cache_.has(port_.library) && !compiler_.may_read_other_files()) return;
        arguments.insert(arguments.end(), {"-o", drafts_.draft_of(port_.library)});
        const ProgramResult result = run_program(compiler_.link(arguments));
        if (result.status != 0) throw Error("the port does not link:\n{}", message_of(result));
        drafts_.publish(port_.library);
        cache_.drop_unused();
    }

    std::string message_of(const ProgramResult& result) const {
        const std::string copy = drafts_.path() / "";
        if (options_.folder == nullptr) return excerpt(boost::replace_all_copy(result.output, copy, ""));
        const std::string shown_as = options_.folder->shown_as / "";
        const std::string output =
            boost::replace_all_copy(result.output, (options_.folder->path / "").string(), shown_as);
        return excerpt(boost::replace_all_copy(output, copy, shown_as));
    }

    const lifter::Sources& sources_;
    const BuildOptions& options_;
    const Compiler& compiler_ = Compiler::host();
    Cache cache_;
    Drafts drafts_{cache_};
    std::string library_headers_, port_headers_; // the names and hashes of podlift's own
    bool has_users_headers_ = false;
    bool has_written_own_files_ = false;
    std::vector<Unit> units_;
    BuiltPort port_{options_.build, options_.x87};
};

} // namespace

BuiltPort build_port(const lifter::Sources& sources, const BuildOptions& options) {
    return Builder(sources, options).build();
}

Preprocessed preprocess_together(const lifter::Sources& sources, const BuiltPort& like) {
    const Drafts drafts{Cache()};
    std::string all;
    for (const auto& [name, text] : sources) {
        write_file(drafts.path() / name, text);
        if (name.ends_with(".cpp")) all += "#include \"" + name + "\"\n";
    }
    const fs::path file = drafts.path() / "podlift-all.cpp";
    write_file(file, all);
    ProgramResult result =
        run_program(Compiler::host().compile("routines/", like.build, like.x87, {"-I", drafts.path(), "-E", file}));
    if (result.status != 0)
        throw Error("the port as it was lifted cannot be preprocessed:\n{}", excerpt(result.output));
    return {std::move(result.output), drafts.path()};
}

} // namespace podlift::harness
