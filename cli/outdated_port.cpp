#include "cli/outdated_port.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/terminal.hpp"
#include "lifter/emit/runtime_copy.hpp"
#include "support/process.hpp"

namespace podlift::cli {

void warn_of_outdated_port(const Arguments& arguments) {
    const auto folder = arguments.text("port");
    if (!folder || !std::filesystem::exists(std::filesystem::path(*folder) / "port.cpp")) return;
    if (lifter::has_current_runtime(*folder)) return;
    Command upgrade{"podlift", "upgrade", arguments.required("BINARY"), "--port", *folder};
    if (const auto manifest = arguments.text("manifest")) upgrade.insert(upgrade.end(), {"-m", *manifest});
    for (const std::string option : {"symbol", "address"}) {
        for (const std::string& value : arguments.all(option)) upgrade.insert(upgrade.end(), {"--" + option, value});
    }
    warn(fmt::format("the runtime in {} is not this podlift's. `{}` renews it, and keeps your edited routines", *folder,
                     quote_command(upgrade)));
}

} // namespace podlift::cli
