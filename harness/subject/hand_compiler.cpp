#include "harness/subject/hand_compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <sstream>

#include "harness/process/pool.hpp"
#include "lifter/emit/hand_ports.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;
using lifter::HandLanguage;

void append(Command& command, const Command& words) { command.insert(command.end(), words.begin(), words.end()); }

Command compiler_for(HandLanguage language, const fs::path& root, bool has_checkpoints) {
    if (language == HandLanguage::rust) {
        Command command{"env", "PODLIFT_HAND_PORT=" + (root / "runtime/hand_port.rs").string()};
        if (has_checkpoints) command.emplace_back("PODLIFT_CHECKPOINTS=1");
        append(command, words_of("RUSTC", "rustc"));
        append(command, {"--edition=2021", "--crate-type=cdylib", "--crate-name=hand_port", "-O", "-Cpanic=abort"});
        append(command, words_of("RUSTFLAGS"));
        return command;
    }
    const bool is_c = language == HandLanguage::c;
    Command command = is_c ? words_of("CC", "cc") : words_of("CXX", "c++");
    append(command, {is_c ? "-std=gnu17" : "-std=c++20", "-O2", "-ffp-contract=off", "-fPIC", "-shared", "-I", root});
    if (has_checkpoints) command.emplace_back("-DPODLIFT_CHECKPOINTS");
    append(command, words_of(is_c ? "CFLAGS" : "CXXFLAGS"));
    return command;
}

std::string first_lines(const std::string& output) {
    std::istringstream lines(output);
    std::string kept, line;
    for (int count = 0; count < 12 && std::getline(lines, line); ++count) kept += "\n" + line.substr(0, 300);
    return kept;
}

} // namespace

fs::path HandCompiler::compile(const fs::path& file) {
    if (!fs::is_regular_file(file)) throw Error("{}: there is no such hand port", file.string());
    const HandLanguage language = lifter::language_of(file);
    if (language == HandLanguage::shared_library) return fs::absolute(file);
    if (!folder_) folder_ = std::make_unique<Drafts>(Cache());
    const fs::path library = folder_->path() / fmt::format("hand{}.so", built_.size());
    Command command = compiler_for(language, root_, has_checkpoints_);
    append(command, {fs::absolute(file), "-o", library, "-lm"});
    if (const ProgramResult result = run_program(command); result.status != 0)
        throw Error("{} does not compile:{}", file.string(), first_lines(result.output));
    return library;
}

const fs::path& HandCompiler::library_of(const fs::path& file) {
    const auto [place, is_new] = built_.try_emplace(file);
    Built& built = place->second;
    try {
        if (is_new) built.library = compile(file);
    } catch (const Error& error) {
        built.problem = error.what();
    }
    if (!built.problem.empty()) throw Error("{}", built.problem);
    return built.library;
}

std::set<std::string> HandCompiler::symbols_in(const fs::path& file, const std::set<std::string>& symbols) {
    const fs::path& library = library_of(file);
    try {
        // Loading a library runs its code.
        return in_worker([&] {
            void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
            if (handle == nullptr) throw Error("it cannot be loaded: {}", dlerror());
            std::set<std::string> found = symbols;
            std::erase_if(found, [&](const std::string& symbol) { return dlsym(handle, symbol.c_str()) == nullptr; });
            return found;
        });
    } catch (const Error& error) {
        throw Error("{}: {}", file.string(), error.what());
    }
}

HandCode HandCompiler::code_of(const fs::path& file, const std::string& symbol) {
    try {
        if (symbols_in(file, {symbol}).empty()) throw Error("{} has no function {}", file.string(), symbol);
        return {library_of(file), symbol};
    } catch (const Error& error) {
        return {{}, symbol, error.what()};
    }
}

} // namespace podlift::harness
