#include "harness/report/json.hpp"

#include "support/files.hpp"

namespace podlift::harness {

void write_report(const std::filesystem::path& path, const Json& routines, const Json& more) {
    Json report{{"format", report_format}, {"routines", routines.is_null() ? Json::array() : routines}};
    report.update(more);
    write_file(path, report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

} // namespace podlift::harness
