# Renders the app as OnDemand's dashboard does. Given the app's folder, and on standard input the
# fields that a user changed, it prints the submit settings as JSON.
require "erb"
require "json"
require "ostruct"
require "yaml"

app = ARGV.fetch(0)
form = YAML.safe_load(File.read("#{app}/form.yml"))
defaults = form["attributes"].slice(*form["form"]).transform_values do |field|
  field.is_a?(Hash) ? field.fetch("value") { field.dig("options", 0, 1) }.to_s : field
end
fields = OpenStruct.new(defaults.merge(JSON.parse($stdin.read)))
rendered = ERB.new(File.read("#{app}/submit.yml.erb"), trim_mode: "-").result(fields.instance_eval { binding })
puts JSON.generate(YAML.safe_load(rendered))
