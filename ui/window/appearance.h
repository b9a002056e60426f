#pragma once

#include <QDBusConnection>
#include <QDBusVariant>
#include <QObject>
#include <QString>

namespace headcheck::ui {

/// Keeps the theme in step with the user's choice, or else with the desktop.
class Appearance : public QObject {
    Q_OBJECT

public:
    /// Make it before any theme is applied: it reads the palette that the desktop gave Qt.
    Appearance();

    /// "system", "light" or "dark". It is remembered.
    void choose(const QString& choice);
    const QString& choice() const { return choice_; }
    /// Asks the desktop portal, without waiting, and follows it from then on.
    void followDesktop(QDBusConnection bus);

private slots:

    void takeSetting(const QString& group, const QString& key, const QDBusVariant& value);

private:
    void takeScheme(const QDBusVariant& value);
    void apply() const;

    QString choice_;
    bool darkPalette_;
    bool darkDesktop_;
};

}  // namespace headcheck::ui
