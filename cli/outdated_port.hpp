#pragma once

#include "cli/command.hpp"

namespace podlift::cli {

// Names `podlift upgrade` if the folder of --port has another runtime than this podlift's. It is said before the work
// starts, since such a port may fail in any way.
void warn_of_outdated_port(const Arguments& arguments);

} // namespace podlift::cli
