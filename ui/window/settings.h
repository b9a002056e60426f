#pragma once

/// The keys of what the window remembers, in Headcheck's configuration folder as window.conf.
namespace headcheck::ui::settings {

inline constexpr int kFormat = 1;

inline constexpr const char* kFormatKey = "format";
inline constexpr const char* kGeometry = "geometry";
inline constexpr const char* kPanelWidth = "panel_width";
inline constexpr const char* kAdviceHeight = "advice_height";
inline constexpr const char* kPage = "page";
inline constexpr const char* kTheme = "theme";
inline constexpr const char* kRecentFiles = "recent_files";
inline constexpr const char* kLastFile = "last_file";
inline constexpr const char* kComparedGpus = "compared_gpus";
inline constexpr const char* kHosts = "hosts";
inline constexpr const char* kPython = "python";
/// Groups, with a key for each host.
inline constexpr const char* kPythonOn = "python_on/";
inline constexpr const char* kFoldersOn = "folders_on/";

}  // namespace headcheck::ui::settings
